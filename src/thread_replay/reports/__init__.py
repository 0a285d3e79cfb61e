"""A batch's results as HTML, CSV, JSON and Markdown."""
