"""Reads Claude Code's transcripts into threads."""
