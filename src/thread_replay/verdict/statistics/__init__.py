"""Figures with 95% intervals for small samples. They describe, and no decision rests on them.

`figures` first reduces the results to one number for each thread, since a thread's tasks share their luck. Scores and
pass rates then get the interval of `bounded`, and costs and times a t interval on their logarithms.
"""
