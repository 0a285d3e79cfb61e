"""The seam with Harbor, a separate program that runs agents on clusters: tasks go out, and trials come back, as files.

The formats are those of Harbor 0.26.
"""
