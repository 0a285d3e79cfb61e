"""What the transcript readers of all agents share: the thread that they make, and the decoding of lines."""
