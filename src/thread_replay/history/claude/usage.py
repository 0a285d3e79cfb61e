"""The requests that a Claude Code thread made, and its own total."""

from collections.abc import Iterable, Iterator, Sequence

from thread_replay.history.claude.rows import Row, Usage
from thread_replay.history.lines import moment
from thread_replay.history.pricing import by_model, covers
from thread_replay.history.threads import Reported, Request
from thread_replay.records.usage import Tokens


def requests_in(rows: Iterable[Row]) -> list[Request]:
    """Each content block has a row that repeats its response's usage. Gateways can repeat an id."""
    requests: dict[object, Request] = {}
    last = None
    for row in rows:
        message = row.message
        if row.type != "assistant" or not message or not message.usage or message.model in (None, "<synthetic>"):
            continue
        this = (message.id or row.uuid, row.request_id, message.stop_reason, message.usage)
        if this == last:  # most rows, so it pays to pass them quickly
            continue
        last = this
        for number, (model, tokens) in enumerate(_billed(message.model or "", message.usage)):
            key = (message.id or row.uuid, row.request_id, number, tokens.input, tokens.all_input)
            if (request := requests.get(key)) is None:
                request = requests[key] = Request(model, tokens, moment(row.timestamp), True, bool(row.is_sidechain))
            elif tokens.output > request.tokens.output:
                request.tokens = tokens
            # Without a final row, the output count may be the one from the start of the stream.
            request.undercounted &= message.stop_reason is None
    return [request for request in requests.values() if request.tokens]


def _billed(model: str, usage: Usage) -> Iterator[tuple[str, Tokens]]:
    """The top-level counts leave out what an advisor or a server-side compaction used."""
    yield model, usage.tokens()
    for iteration in usage.iterations or ():
        if iteration.type in ("advisor_message", "compaction"):
            yield iteration.model or model, iteration.tokens()


def lacks_requests(rows: Sequence[Row]) -> bool:
    """A compaction leaves no assistant row, and a subagent's file may be gone."""
    if any(row.is_compact_summary for row in rows):
        return True
    delegated = any(b.name in ("Task", "Agent") for row in rows if row.type == "assistant" for b in row.blocks)
    return delegated and not any(row.is_sidechain for row in rows)


def totals_in(rows: Iterable[Row]) -> list[Reported]:
    return [
        Reported(
            None if row.has_unknown_model_cost else row.total_cost,
            {model: usage.tokens() for model, usage in (row.model_usage or {}).items()},
        )
        for row in rows
        if row.type == "cost-state"
    ]


def own_share(total: Reported, parents: list[Reported], own: list[Request], copied: list[Request]) -> Reported | None:
    """A fork's total goes on from one of its parent's. Take off the largest that leaves the fork's own requests."""
    if not covers(total.tokens, by_model([*own, *copied])):
        return total
    for parent in sorted(parents, key=lambda each: each.usd or 0, reverse=True):
        rest = {model: count.beyond(parent.tokens.get(model, Tokens())) for model, count in total.tokens.items()}
        fits = covers(total.tokens, parent.tokens) and covers(parent.tokens, by_model(copied))
        if fits and covers(rest, by_model(own)) and total.usd and parent.usd and total.usd > parent.usd:
            return Reported(total.usd - parent.usd, {model: count for model, count in rest.items() if count})
    return None
