"""Turns a batch's evidence into a decision and a saving."""
