"""Codex: its runner, its transcript reader and its settings.

Each run has its own `codex app-server` (server.py), spoken to in JSON-RPC (wire.py). session.py opens a thread there
(threads.py) under a permission profile made from the seal (sandbox.py), and turns notifications into events. Codex
itself ends a turn at the run's limit (token_budget.py), and failures.py says whose fault an error is. persistent.py
keeps the threads of a team. account.py and login.py deal with the login, and `reader` with past transcripts.
"""
