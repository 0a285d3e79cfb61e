"""Turns a batch's evidence into a decision and a saving. It is pure: it reads no file and no clock.

`duels` scores one result against another. An `Experiment` holds a batch's results, and lays them out as `Evidence`:
each contender's scores and costs, in task order. `rule.decide` reads that, and says whether to switch and what is worth
running next. It tests quality by `betting` and prices by `costs`, and may be asked after every run. `advice` and
`saving` put the decision into words, `totals` and `figures` make the tables under it, and `forecasts` says how much
evidence it will take.
"""
