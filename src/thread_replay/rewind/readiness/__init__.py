"""Say what stands in the way of a fair replay, as checks with remedies."""
