"""The coding agents that make runs, behind one small protocol."""
