"""Read what a thread did to the files: its edits, readings, shell commands and commits.

reading.py turns actions into `FileEvents`, in order and with git's paths. A command is parsed, never run:
command_effects.py says what it may have written, and command_output.py what it showed. `Evidence` (evidence.py) holds
those events with what follows from them: each file as first seen, the moves of HEAD, and the thread's own commits
(timeline.py). The baseline and the reference are both worked out from it.
"""
