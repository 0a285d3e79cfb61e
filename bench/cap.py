"""The cap's rule on 1,000 simulated batches with heavy-tailed requests. Money is counted in large requests."""

import random
from statistics import median, quantiles

from tests.support.simulated_batches import LARGE_USD, SimulatedBatch, SimulatedRun

BATCHES = 1000
USUAL_REQUEST = LARGE_USD / 40
TAIL = 1.5  # Pareto's shape: there is a mean, but no variance
REQUESTS_A_RUN = 25


def simulate(chance, dearest):
    """The cap is the default, and the estimate is right, or a half or a quarter of the truth."""

    def requests():
        count = max(round(chance.lognormvariate(-0.5, 1) * REQUESTS_A_RUN), 1)
        return [min(USUAL_REQUEST * chance.paretovariate(TAIL) * (TAIL - 1) / TAIL, dearest) for _ in range(count)]

    estimate = USUAL_REQUEST * REQUESTS_A_RUN / chance.choice([1, 2, 4])
    runs = [SimulatedRun(estimate, requests()) for _ in range(chance.choice([4, 8, 48, 200]))]
    return SimulatedBatch(2 * estimate * len(runs), runs).play(chance, late_stops=True)


def main():
    for name, dearest in (("up to large", LARGE_USD), ("unbounded", float("inf"))):
        chance = random.Random(1)
        batches = [simulate(chance, dearest) for _ in range(BATCHES)]
        used = [min(batch.billed / batch.cap, 1) for batch in batches if batch.waiting]
        overshoots = [batch.billed - batch.cap for batch in batches]
        several = sum(sum(batch.bills[:-1]) > batch.cap for batch in batches)
        print(f"Requests {name}: {len(used)} of {BATCHES} batches were capped.")
        print(f"  Over the cap: {sum(usd > 0 for usd in overshoots)}, of which by more than one request: {several}")
        print(f"  Worst overshoot: {max(overshoots):.2f} large requests")
        low = quantiles(used, n=20)[0]
        print(f"  Share of the cap used: median {median(used):.1%}, 5th percentile {low:.1%}, least {min(used):.1%}")


if __name__ == "__main__":
    main()
