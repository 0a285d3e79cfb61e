"""The requests that a Claude Code thread made, and its own total."""

from collections.abc import Iterable, Iterator, Sequence

from thread_replay.agents.claude.reader.rows import Row
from thread_replay.agents.transcripts.actions import WRITES_FILES
from thread_replay.agents.transcripts.threads import Reported, Request, by_model, covers
from thread_replay.records.model_names import undated_name
from thread_replay.records.tokens import Tokens

_BILLED_APART = ("advisor_message", "compaction")  # the top-level counts leave these out


def requests_in(rows: Iterable[Row]) -> list[Request]:
    """Each content block of a response has a row, which repeats the response's usage.

    Gateways can give two responses one id, so the input counts are part of what identifies one. A side question's
    file repeats its parent's rows under new request ids, so a row counts only once.
    """
    requests: dict[object, Request] = {}
    seen, delegated_at = set[str | None](), dict[str, str | None]()
    for row in rows:
        message = row.message
        if row.type != "assistant" or not message or not (usage := message.usage):
            continue
        if not (model := message.model) or model == "<synthetic>":
            continue
        if not row.is_sidechain:
            seen.add(row.uuid)
        elif row.uuid in seen:
            continue
        counts = usage.counts()
        key = (message.id or row.uuid, row.request_id, counts[0], counts[1] + counts[2] + counts[3])
        if (request := requests.get(key)) is None:
            request = requests[key] = Request(model, counts, row.timestamp, usage.tier(), bool(row.is_sidechain), True)
            request.effort = row.effort if isinstance(row.effort, str) else None
            if row.agent_id:
                request.delegated_at = delegated_at.setdefault(row.agent_id, row.timestamp)
        elif counts[4] > request.counts[4] or (message.stop_reason and counts[4] == request.counts[4]):
            request.counts, request.tier = counts, usage.tier() if usage.speed else request.tier
        if message.stop_reason:
            request.unfinished = False
        for block in message.blocks:
            request.written += len(block.text) + len(block.input) + len(block.thinking)
        if usage.iterations:
            for number, each in enumerate(usage.iterations):
                if each.type in _BILLED_APART:
                    apart = Request(each.model or model, each.counts(), row.timestamp, by_subagent=request.by_subagent)
                    requests[key, number] = apart
    return [request for request in requests.values() if any(request.counts)]


def unrecorded_at(rows: Sequence[Row]) -> list[str | None]:
    """When requests were made that left no row: a compaction never leaves one, and a subagent's file may be gone."""
    times = [row.timestamp for row in rows if row.is_compact_summary]
    if not any(row.is_sidechain for row in rows):
        times += (row.timestamp for row in rows for block in row.blocks if block.name in ("Task", "Agent"))
    return times


def edited_at(rows: Sequence[Row]) -> Iterator[str | None]:
    for row in rows:
        for block in row.blocks if row.type == "assistant" else ():
            if block.name.endswith(("Edit", "Write")) and block.name != "TodoWrite":
                if b"/.claude/p" not in bytes(block.input)[:200]:
                    yield row.timestamp
            elif block.name == "Bash" and WRITES_FILES.search(memoryview(block.input)):
                yield row.timestamp


def totals_in(rows: Sequence[Row]) -> list[Reported]:
    """The totals that Claude Code wrote on exit, with a name such as `claude-opus-4-6[1m]` spelt as in the replies."""
    states = [row for row in rows if row.type == "cost-state"]
    models = dict.fromkeys(row.message.model for row in rows if row.message) if states else {}
    spellings = {undated_name(model): model for model in models if model}
    totals = []
    for row in states:
        tokens: dict[str, Tokens] = {}
        for asked, usage in (row.model_usage or {}).items():
            model = asked if asked in models else spellings.get(undated_name(asked), asked)
            tokens[model] = tokens.get(model, Tokens()) + usage.tokens()
        totals.append(Reported(None if row.has_unknown_model_cost else row.total_cost, tokens))
    return totals


def own_share(total: Reported, parents: list[Reported], own: list[Request], copied: list[Request]) -> Reported | None:
    """A fork's total includes what its parent had spent by then, so subtract that.

    The parent wrote a total on each exit. The right one is the largest that still leaves room for the fork's requests.
    """
    if not covers(total.tokens, by_model([*own, *copied])):
        return total
    for parent in sorted(parents, key=lambda each: each.usd or 0, reverse=True):
        rest = {model: count.beyond(parent.tokens.get(model, Tokens())) for model, count in total.tokens.items()}
        fits = covers(total.tokens, parent.tokens) and covers(parent.tokens, by_model(copied))
        if fits and covers(rest, by_model(own)) and total.usd and parent.usd and total.usd > parent.usd:
            return Reported(total.usd - parent.usd, {model: count for model, count in rest.items() if count})
    return None
