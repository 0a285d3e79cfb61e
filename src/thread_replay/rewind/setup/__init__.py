"""Decide how a task's workspace is made ready: its setup command and its included files.

preparation.py takes the command from the person's settings or their checkout, never from a transcript, since it runs
unsealed. Without one, dependencies.py finds the projects to install. included_files.py picks the untracked files to
copy, and encrypted_files.py keeps out what a git filter hides. Nothing is installed here: the choices go into the
task's `Preparation`, which a run carries out.
"""
