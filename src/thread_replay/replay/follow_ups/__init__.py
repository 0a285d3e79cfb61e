"""What becomes of the prompts after a thread's first.

`planning` prices the three ways of treating them, and proposes one. Only `adapted` needs more than sending prompts: in
a `conversation`, each follow-up is put to a `simulator`, a model that plays the person and sends, rewords or skips it.
`secrecy` keeps the historical answer from that model.
"""
