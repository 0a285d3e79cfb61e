"""Benchmarks. Each measures Thread Replay beside its baseline in one run; docs/figures.md has the commands."""
