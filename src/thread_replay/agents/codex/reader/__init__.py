"""Reads Codex's transcripts into threads."""
