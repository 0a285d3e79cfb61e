"""Reads Claude Code's transcripts into threads.

transcripts.py finds the files and holds the `READER`. sessions.py takes a thread's rows (rows.py) in one pass, and
hands them to usage.py for requests, and in a detailed reading to tools.py for actions and idle time. conversation.py
then follows the branch that was not rewound and cuts it into turns, with typed.py for the words that a person typed
elsewhere than in a prompt.
"""
