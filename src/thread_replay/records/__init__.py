"""Typed records that cross module boundaries or are stored in the state folder."""
