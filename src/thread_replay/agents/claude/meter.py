"""Count each of a conversation's requests once."""

from collections import defaultdict

from thread_replay.agents.claude import wire
from thread_replay.agents.protocol import Lost, Observer, Used
from thread_replay.records.tokens import Tokens


class Meter:
    def __init__(self, model: str, observe: Observer) -> None:
        self._model = model
        self._observe = observe
        self._counted: defaultdict[str, Tokens] = defaultdict(Tokens)
        self._streaming: Tokens | None = None
        self._broke_off = False

    def on_event(self, event: wire.StreamEvent) -> None:
        if event.type in ("message_start", "message_stop"):
            self.end_stream()
        if event.type == "message_start":
            self._streaming = event.message.usage.tokens
        elif event.type == "message_delta" and self._streaming is not None:
            tokens, self._streaming = _updated(self._streaming, event.usage), None
            self._counted[self._model] += tokens
            self._observe(Used(tokens or None))

    def end_stream(self) -> None:
        """Close the current stream. If it broke off, report it as lost: its output was billed but never counted."""
        if self._streaming is not None:
            self._counted[self._model] += self._streaming
            self._streaming, self._broke_off = None, True
            self._observe(Lost())

    def on_totals(self, totals: wire.Totals) -> None:
        """Count what only the totals show: a compaction, or another model's requests."""
        if self._streaming is not None:
            return  # they may include the request under way
        by_model: defaultdict[str, Tokens] = defaultdict(Tokens)
        for model, total in totals.model_usage.items():
            by_model[wire.plain(model)] += total.tokens
        if len(by_model) == 1:  # a provider may know the model by an id of its own
            by_model = defaultdict(Tokens, {self._model: by_model.popitem()[1]})
        for model, tokens in by_model.items():
            missed = tokens.beyond(self._counted[model])
            self._counted[model] += missed
            if missed.all_input or (missed and not self._broke_off):  # it guesses the output of a broken stream
                self._observe(Used(missed if model == self._model else None))


def _updated(first: Tokens, last: wire.Usage) -> Tokens:
    """Merge a stream's first and last counts. The last may omit how long its cache writes live."""
    if last.cache_creation is None:
        last = last.model_copy(
            update={"cache_creation": wire.CacheCreation(ephemeral_1h_input_tokens=first.cache_write_1h)}
        )
    return first + last.tokens.beyond(first)
