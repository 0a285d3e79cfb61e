"""A batch's results as HTML, CSV, JSON and Markdown.

`registry` holds a report for each mode: an overview, a section for each task, and flat rows. The first two are HTML
fragments, which the live page shows as they are and `exports` joins into one file with no script. A replay's report
opens with its `answer`, and with each model's `race` towards it. It reads the batch's folder, and decides nothing.
`rendering` escapes and masks all that is printed, and `wording` gives the arguments that a message names their labels.
"""
