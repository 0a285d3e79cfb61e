"""Turn what the person typed into the prompts that a replay sends.

follow_ups.py decides which turns a task keeps, and plans.py how planning is treated. original.py makes the prompts,
with their images. A turn or a chunk first gets the conversation so far (conversation.py), shortened where it would not
fit. openers.py keeps a task out of the verdict if its request only points at something that the contender is not given.
"""
