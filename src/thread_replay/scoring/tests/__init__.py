"""Runs a project's tests on each result."""
