"""Past Claude Code and Codex threads, read from their transcripts. Nothing here writes to an agent's home."""
