"""The requests that a Claude Code thread made, and its own total."""

from collections.abc import Sequence
from sys import intern

from msgspec.structs import replace

from thread_replay.agents.claude.reader.rows import Message, Row
from thread_replay.agents.transcripts.threads import Reported, Request, by_model, includes_tokens
from thread_replay.records.model_names import undated_name
from thread_replay.records.tokens import STANDARD_TIER, Tokens

_BILLED_APART = ("advisor_message", "compaction")  # the top-level counts leave these out


class Requests:
    """Collects requests from assistant rows. Each content block of a response has a row, which repeats its usage."""

    def __init__(self) -> None:
        self.found: dict[object, tuple[str | None, Request]] = {}
        """Each with the id of its first row."""
        self._delegated_at: dict[str, str | None] = {}

    def take(self, row: Row, message: Message, uuid: str | None, written: int) -> None:
        """Take in one row of a response. `written` is the size of its content, in characters."""
        if not (usage := message.usage) or not (model := message.model) or model == "<synthetic>":
            return
        counts = usage.counts()
        # Gateways can give two responses one id, so the input counts are part of what identifies one.
        key = hash((message.id or row.uuid, row.request_id, counts[0], counts[1] + counts[2] + counts[3]))
        if known := self.found.get(key):
            request = known[1]
            if counts[4] > request.counts[4] or (message.stop_reason and counts[4] == request.counts[4]):
                request.counts, request.tier = counts, usage.tier() if usage.speed else request.tier
        else:
            request = Request(intern(model), counts, row.timestamp, usage.tier(), bool(row.is_sidechain), True)
            self.found[key] = uuid, request
            if isinstance(row.effort, str):
                request.effort = intern(row.effort)
            if row.agent_id:
                request.counts_at = self._delegated_at.setdefault(row.agent_id, row.timestamp)
        if message.stop_reason:
            request.unfinished = False
        request.written += written
        if usage.iterations:
            for number, each in enumerate(usage.iterations):
                if each.type in _BILLED_APART:
                    apart = replace(request, model=each.model or model, counts=each.counts(), tier=STANDARD_TIER)
                    apart.unfinished, apart.written = False, 0
                    self.found[key, number] = uuid, apart

    def totals(self, states: Sequence[Row]) -> list[Reported]:
        """Return the totals that Claude Code wrote on exit, with `claude-opus-4-6[1m]` spelt as in the replies."""
        models = dict.fromkeys(request.model for _, request in self.found.values()) if states else {}
        spellings = {undated_name(model): model for model in models}
        totals = []
        for row in states:
            tokens: dict[str, Tokens] = {}
            for asked, usage in (row.model_usage or {}).items():
                model = asked if asked in models else spellings.get(undated_name(asked), asked)
                tokens[model] = tokens.get(model, Tokens()) + usage.tokens()
            totals.append(Reported(None if row.has_unknown_model_cost else row.total_cost, tokens))
        return totals


def own_share(total: Reported, parents: list[Reported], own: list[Request], copied: list[Request]) -> Reported | None:
    """Return a fork's total without what its parent had spent by then, or None if that cannot be told.

    The parent wrote a total on each exit. The right one is the largest that still leaves room for the fork's requests.
    """
    if not includes_tokens(total.tokens, by_model([*own, *copied])):
        return total
    for parent in sorted(parents, key=lambda each: each.usd or 0, reverse=True):
        rest = {model: count.beyond(parent.tokens.get(model, Tokens())) for model, count in total.tokens.items()}
        fits = includes_tokens(total.tokens, parent.tokens) and includes_tokens(parent.tokens, by_model(copied))
        if fits and includes_tokens(rest, by_model(own)) and total.usd and parent.usd and total.usd > parent.usd:
            return Reported(total.usd - parent.usd, {model: count for model, count in rest.items() if count})
    return None
