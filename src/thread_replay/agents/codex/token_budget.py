"""A limit in dollars as Codex's `rollout_budget`, which ends a turn before its next request without any help from us.

Codex counts only uncached input and output, so it is given part of the limit, and the rest is kept for cached input.
"""

from dataclasses import dataclass

from thread_replay.records.tokens import Tokens
from thread_replay.records.usage import Price

COUNTED_SHARE = 0.5
# An older Codex always tells the model its budget. So that is a fixed number, too large to hurry it.
LIMIT_TOKENS = 10**12
_LEAST_USD = 1e-9


@dataclass
class TokenBudget:
    price: Price
    granted_usd: float = 0
    """The budget as it was set. Like `left_usd`, it covers only the spend that Codex counts."""
    left_usd: float = 0
    _counted_usd: float = 0
    _spent_usd: float = 0
    _next_uncounted_usd: float = 0
    _is_ignored: bool = False
    """Codex went on past it, as it does when a provider weighs the requests itself."""

    def begin(self, limit_usd: float) -> None:
        """Set a new budget from a limit. A conversation that has mostly read its cache gets a smaller part."""
        seen = 0.8 * self._counted_usd / self._spent_usd if self._spent_usd else COUNTED_SHARE
        part = (limit_usd - self._next_uncounted_usd) * min(seen, COUNTED_SHARE)
        self.granted_usd = self.left_usd = max(part, _LEAST_USD)
        self._is_ignored = False

    def config(self, *, quiet: bool) -> dict[str, object]:
        tokens_a_dollar = LIMIT_TOKENS / self.granted_usd
        return {
            "enabled": True,
            "limit_tokens": LIMIT_TOKENS,
            "prefill_token_weight": self._counted(Tokens(input=1)) * tokens_a_dollar,
            "sampling_token_weight": self._counted(Tokens(output=1)) * tokens_a_dollar,
            "reminder_at_remaining_tokens": [],
            **({"reminder_at_context_start": False, "enforce_limit": True} if quiet else {}),
        }

    def count(self, tokens: Tokens) -> None:
        counted, spent = self._counted(tokens), self.price.of_request(tokens)
        self._is_ignored = self.left_usd <= 0
        self.left_usd -= counted
        self._counted_usd += counted
        self._spent_usd += spent
        reading_it_again = self.price.of_request(Tokens(cache_read=tokens.all_input))
        self._next_uncounted_usd = max(spent - counted, reading_it_again)

    def is_too_loose(self, limit_left_usd: float) -> bool:
        """Whether one more request could use up the limit without Codex noticing."""
        safe_usd = max(limit_left_usd - self._next_uncounted_usd, _LEAST_USD if limit_left_usd else 0)
        return self._is_ignored or self.left_usd > safe_usd

    def _counted(self, tokens: Tokens) -> float:
        return self.price.cost(Tokens(input=tokens.all_input - tokens.cache_read, output=tokens.output))
