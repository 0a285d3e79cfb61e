"""What the modes share to make a plan.

A `Mode` is the few functions that make one kind of batch. Its `plan` is given a `Planner`, which checks model names,
looks up prices and sets the cap. `thread_tasks` rewinds the threads or turns that were asked for. The mode then lists
every run that its experiment wants, and `missing` keeps those that earlier batches hold and prices the rest. So a first
batch, an extension and a retry are planned in the same way. `disclosures` adds what the preview must say about secrets.
"""
