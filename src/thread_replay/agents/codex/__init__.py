"""Codex: its runner, its transcript reader and its settings."""
