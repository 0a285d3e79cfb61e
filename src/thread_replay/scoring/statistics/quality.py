"""Whether one side is better than another."""

from math import comb

ALPHA = 0.05
POWER = 0.8
DEFAULT_MARGIN = 0.2
FEWEST_THREADS = 6
"""With fewer, even a clean sweep happens by chance more than one time in twenty."""


def detectable(threads: int) -> str:
    """What a batch of this size can show, for its preview."""
    if threads < FEWEST_THREADS:
        return f"Under {FEWEST_THREADS} threads, a batch shows costs and examples but cannot name a quality winner."
    needed = next(k for k in range(threads + 1) if _at_least(k, threads, 0.5) <= ALPHA / 2)
    rate = next(rate for rate in range(50, 101) if _at_least(needed, threads, rate / 100) >= POWER)
    return f"With {threads} threads, a model must truly win about {rate}% of them for that to be likely to show."


def _at_least(k: int, n: int, chance: float) -> float:
    return sum(comb(n, i) * chance**i * (1 - chance) ** (n - i) for i in range(k, n + 1))
