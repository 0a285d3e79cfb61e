"""Evidence on the quality of results: tests, blind review, and the statistics over them."""
