"""The state folder: its files, its index and its clean-up."""
