"""Write a batch's tasks and contenders as a folder that Harbor can run.

`folder` chooses what can be exported and writes the job file. For each task, `snapshots` takes the files without
history or secrets, `environment` writes the Dockerfile, and `tasks` lays out instructions, tests and solution.
"""
