"""Decide how a task's workspace is made ready: its setup command and its included files."""
