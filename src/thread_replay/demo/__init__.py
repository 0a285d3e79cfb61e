"""A scratch world with sample threads and a scripted model, for the demo and the tests."""
