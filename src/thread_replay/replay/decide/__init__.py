"""`decide`: a replay for which nothing has to be chosen.

`period` finds the stretch of history to decide on. `lineup` takes the model that did most of its spend as the control,
and picks cheaper ones to try. `draw` rewinds its editing turns, in a seeded order, until there are enough fit ones.
`design` makes an ordinary replay of these, which rehearses each task and stops early. `terms` sets its cap, and says
what is at stake.
"""
