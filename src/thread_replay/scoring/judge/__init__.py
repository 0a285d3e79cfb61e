"""Has a model review each result blind."""
