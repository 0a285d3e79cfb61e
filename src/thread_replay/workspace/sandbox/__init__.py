"""What a sealed command gets of the user's machine: their tools and variables, and no answer or secret.

`access` gathers it once for a batch, and `seal` applies it to one workspace. The agents turn a seal into their own
sandbox's rules.
"""
