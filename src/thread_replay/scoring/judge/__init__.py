"""Has a model review each result blind.

A review is a run of its own (`reviewing`). It gathers both sides' patches, replies and test results (`sides`), takes
out whatever tells who wrote them (`blinding`), and sets them out in one form (`review_prompt`). The reviewer answers
twice, once for each order of the sides, and its two `ballots` count only if they agree.

Each task also has a pair whose better side is known (`planting`). The reviewer cannot tell it from the others by its
instructions, so its score on those pairs shows how far its ballots can be believed. `voting` shows pairs to the person.
"""
