"""What reviewing so many lines is expected to cost."""

from collections.abc import Mapping

from thread_replay.engine.estimates import corrected
from thread_replay.records.models import ModelChoice
from thread_replay.records.usage import Estimate, Price, Rate, Tokens

# Assumptions, which hold only until a run of the same kind has finished on the same model and effort.
PROMPT_TOKENS = 12_000
TOKENS_PER_LINE = 36  # the line itself, and twice as much of the code around it
OUTPUT_TOKENS_PER_REQUEST = 600
LEAST_REQUESTS, MOST_REQUESTS, LINES_PER_REQUEST = 6, 30, 150
MOST_CONTEXT_TOKENS = 200_000


def by_lines(kind: str, lines: int, model: ModelChoice, price: Price, rates: Mapping[str, Rate]) -> Estimate:
    """Each request reads a further share of the lines, and is sent all that came before from the cache."""
    requests = min(LEAST_REQUESTS + lines // LINES_PER_REQUEST, MOST_REQUESTS)
    step = lines * TOKENS_PER_LINE // requests + OUTPUT_TOKENS_PER_REQUEST
    usage = [Tokens(input=PROMPT_TOKENS + step, output=OUTPUT_TOKENS_PER_REQUEST)] + [
        Tokens(step, min(PROMPT_TOKENS + step * earlier, MOST_CONTEXT_TOKENS), output=OUTPUT_TOKENS_PER_REQUEST)
        for earlier in range(1, requests)
    ]
    usd = sum(map(price.of_request, usage))
    explanation = f"the lines that a {kind} reads, at {model.model} prices"
    estimate = Estimate(usd=usd, basis="lines", explanation=explanation, rate=f"{kind}:{model.label}", units=usd)
    return corrected(estimate, rates)
