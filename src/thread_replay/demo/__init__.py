"""The demo: a whole decision on a made-up history, with scripted models.

`work` is a small project and its tasks. `history` writes the threads in which they were once done. `model` is the
script that answers in place of real models, and `responses` serves it to the real Codex, which `codex` finds. `stage`
sets all that up in a `scratch` home. The tests use `responses` and `scratch` too.
"""
