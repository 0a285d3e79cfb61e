"""Simulated people whose true qualities and costs are known, in the form that bench/decide.py takes."""

from dataclasses import dataclass
from types import SimpleNamespace

DECISIVE = 0.3
"""The share of tasks that an equal model wins or loses."""


@dataclass(frozen=True)
class World:
    quality: tuple = (0,)
    """For each model, the share of tasks that it truly wins minus the share that it loses."""
    price: tuple = (0.1, 0.3, 0.5)
    """Its true cost over that of today's model."""
    accuracy: float = 0.8
    """A ballot's chance of being right where one side is truly better."""
    threads: int = 400
    turns: int = 1
    stickiness: float = 0
    """The chance that a turn goes just as its thread's first did."""
    harness: float = 1
    """What any model costs in a replay, over what it costs in real use."""
    blowups: float = 0
    """The share of a contender's runs that cost ten times the usual."""

    def person(self, dice):
        order = [thread for thread in range(self.threads) for _ in range(self.turns)]
        dice.shuffle(order)
        sizes = [dice.lognormvariate(0, 1) for _ in order]

        def costs(price, blowups=0):
            usual = price / (1 + 9 * blowups)
            return [
                size * usual * dice.lognormvariate(0, 0.4) * (10 if dice.random() < blowups else 1) for size in sizes
            ]

        return SimpleNamespace(
            margin=0.2,
            thread=order,
            score=[self._scores(dice, quality, order) for quality in self.quality],
            reviewed=[[True] * len(order) for _ in self.quality],
            usd=[costs(price * self.harness, self.blowups) for price in self.price[: len(self.quality)]],
            known=[self._judged(dice, 1) for _ in order],
            control_usd=costs(self.harness),
            historical_usd=costs(1),
            review_usd=0.1,
        )

    def _scores(self, dice, quality, order):
        decisive = max(DECISIVE, abs(quality))
        odds = ((decisive + quality) / 2, 1 - decisive, (decisive - quality) / 2)
        firsts, fresh = (dice.choices((1, 0, -1), odds, k=count) for count in (self.threads, len(order)))
        truths = (firsts[t] if dice.random() < self.stickiness else own for t, own in zip(order, fresh, strict=True))
        return [self._judged(dice, truth) for truth in truths]

    def _judged(self, dice, truth):
        """Two ballots, which must agree. On a true tie, each says so half the time and guesses otherwise."""
        if truth:
            first, second = (truth if dice.random() < self.accuracy else -truth for _ in range(2))
        else:
            first, second = dice.choices((1, 0, 0, -1), k=2)
        return first if first == second else 0
