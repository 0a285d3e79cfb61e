"""Claude Code: its runner, its transcript reader and its settings."""
