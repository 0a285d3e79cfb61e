"""Stores plans and makes their runs, eight at a time and under the cap. It knows nothing of modes."""
