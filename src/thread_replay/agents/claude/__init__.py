"""Claude Code: its runner, its transcript reader and its settings.

Each run has its own process (process.py), spoken to in stream-json (wire.py). It loads nothing of the person's but the
login (login.py), and gets the seal as its settings (sandbox.py). session.py turns its messages into events, meter.py
counts each request once, and failures.py says whose fault an error is. account.py and shell_probe.py check the login
and the sealed shell before anything is spent. `reader` reads past transcripts.
"""
