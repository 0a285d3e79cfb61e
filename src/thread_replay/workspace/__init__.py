"""Private copies of a baseline for agents to work in, and the patches that come out of them."""
