"""The demo: a whole decision on a made-up history, with scripted models.

`work` is a small project and its tasks. `history` writes the threads in which they were once done. `model` and
`reviewer` are the scripts that answer in place of real models, and `responses` serves them to the real Codex. `stage`
sets all that up in a `scratch` home. The tests use `responses` and `scratch` too.
"""
