"""Benchmarks. Each measures Thread Replay beside its baseline in one run; docs/methods.md lists them."""
