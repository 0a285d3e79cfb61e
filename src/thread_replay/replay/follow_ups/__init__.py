"""What becomes of the prompts after a thread's first: the choice of a mode, and the simulated user of `adapted`."""
