"""The local page. The controller renders it, and a small script keeps it up to date.

The browser loads an empty shell, and asks `routes` for the view that its address names. A view is a function from a
`Visit` to HTML, and may hold slots for further views, each of which is asked for again when `polling` reports a change.
All that the person types is one draft (`drafts`), which is sent with each request and which `forms` turns into the
arguments of the same operations that the tools call. The way through is `picker` and `thread_editor`, then `approval`,
`watching` and `verdict_actions`. Results come from `reports`, so the page and an export show the same.
"""
