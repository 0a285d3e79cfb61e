"""HTML: the reports, and the live page that shows them."""
