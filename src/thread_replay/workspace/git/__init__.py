"""Git: reading the person's repository, and building the private ones that runs work in.

`checkouts` reads their repository and its `settings`, and `working_form` turns a commit into the files that a run sees,
through their `filters`. From those, `bases` builds one repository for each baseline, and `worktrees` one workspace for
each run. Afterwards `snapshots` and `elsewhere` read the run's work without trusting its repository, and `results`
hands it to the person on one of their `branches`. All of it runs git through `commands` and `trees`.
"""
