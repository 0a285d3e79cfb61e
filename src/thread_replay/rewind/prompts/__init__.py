"""Turn what the person typed into the prompts that a replay sends."""
