"""Turn a thread into a task: the files it started from, what it produced, and what stands in the way of a replay.

tasks.py walks through a thread in pieces (chunks.py): the whole, its chunks or its single turns. `locate` finds the
repository, and `events` reads what a piece did there. From that evidence `baseline` works out the starting files and
`reference` the result. `prompts`, `outside` and `setup` give the contender what the old agent had, and `readiness`
words what it will lack. Each piece hands HEAD and its uncommitted files to the next (leftovers.py), so one walk serves
all turns. The person's repository is only read: new git objects go to a scratch one (repository.py).
"""
