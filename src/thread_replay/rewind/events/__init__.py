"""Read what a thread did to the files: its edits, readings, shell commands and commits."""
