"""Rebuild what a thread changed, as a patch against its baseline."""
