"""Replay past coding-agent threads on other models, and compare cost and quality."""

__version__ = "0.1.0"
