"""Read a job that Harbor ran as a batch. Agents could write to its folder, so nothing in it is trusted.

`job_folder` reads the job's files (`formats`) and checks its tasks against their export. `batches` makes a plan with a
run for each trial. `trials` gives each run its patch and its ending, and `rollouts` its steps and cost.
"""
