"""Variants: one model with other instructions, skills or MCP servers.

`planning` resolves the variants that a request names, and `files` keeps copies of their files as they were previewed.
`running` proves that each reaches its agent before anything is spent, gives it to a run, and counts its uses. The
verdict's rule then treats the side without a variant as the control.
"""
