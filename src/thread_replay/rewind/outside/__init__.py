"""Give a sealed replay what its thread got from the outside world.

traffic.py tells what a command or an MCP call did out there: read, send, download or act. contacts.py lists a turn's
contacts with the outside, each placed before, amid or after its edits. giving.py adds what was read to the prompts,
without secrets or the answer, and says what the replay still lacks. What was only sent needs no replay. news.py ends a
task at news: a reaction to the old agent's work, such as a failing check, that led to more edits. installs.py checks
that the packages which the thread installed will be there.
"""
