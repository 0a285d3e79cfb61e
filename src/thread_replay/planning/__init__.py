"""What the modes share to make a plan."""
