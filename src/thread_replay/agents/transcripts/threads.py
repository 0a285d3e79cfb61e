"""A thread, in the same terms whichever agent wrote it."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import accumulate
from operator import attrgetter

from msgspec import Struct

from thread_replay.agents.transcripts.actions import Action, Command, Edit, Use
from thread_replay.agents.transcripts.lines import Damage, moment, moments
from thread_replay.records.agents import KNOWN_AGENTS, with_prefix
from thread_replay.records.model_names import makers_name
from thread_replay.records.tokens import STANDARD_TIER, Tokens

Source = str
"""The name of the agent that wrote a thread, or `imported`."""
Counts = tuple[int, int, int, int, int]
"""The fields of `Tokens`, in their order."""
Wait = tuple[float, float]
"""When the agent fell idle and when it went on, in seconds since 1970."""
LONGEST_SILENCE = 600
"""A tool that records no duration and is silent for more seconds than this is taken to have waited for the person."""
SHORT_RESPONSE = 2_000
"""The output count of a response of up to this many characters is not doubted for its size."""
TITLE_LENGTH = 100
UNKNOWN_MODEL = "unknown"
_LONG_AGO = datetime.fromtimestamp(0, UTC)
_WHO_ANSWERED = attrgetter("model", "effort", "by_subagent")


class Request(Struct, gc=False):
    """One call to a model. A history has hundreds of thousands, so it keeps plain values and converts on demand."""

    model: str
    counts: Counts
    timestamp: str | None
    tier: str = STANDARD_TIER
    """The service tier or speed that it was served at, such as `priority`, `flex` or `fast`."""
    by_subagent: bool = False
    unfinished: bool = False
    """Its response has no final row, so the output count may be the one from the start of the stream."""
    written: int = 0
    """The size of the text, thinking and tool calls in its response, in characters. Claude Code's only."""
    effort: str | None = None
    counts_at: str | None = None
    """A time in the turn that it counts for, if that is not its own: as when its subagent was set to work."""
    between_turns: bool = False
    """It served no prompt, as when the person had the conversation compacted."""

    @property
    def tokens(self) -> Tokens:
        return Tokens(*self.counts)

    @property
    def at(self) -> datetime | None:
        return moment(self.timestamp)

    @property
    def undercounted(self) -> bool:
        """Whether the output count may be too low. It surely is when it implies twenty characters to a token."""
        return self.unfinished or self.written > SHORT_RESPONSE + 20 * self.counts[4]


class AllowanceUse(Struct, frozen=True, array_like=True):
    """How full a subscription's longest window was after a turn's first request, and after its last."""

    plan: str | None
    minutes: int
    resets_at: float
    first_percent: float
    last_percent: float


@dataclass(slots=True)
class Turn:
    """One prompt of the person's, and all that the agent did until the next."""

    prompt: str
    """As typed."""
    at: datetime | None
    reply: str = ""
    ended_at: datetime | None = None
    expansion: str | None = None
    """What a custom slash command sent in place of the prompt."""
    images: list[str] = field(default_factory=list)
    """Each is a data URL, or else the path or address of an image that the transcript does not hold."""
    actions: list[Action] = field(default_factory=list)
    """What the agent and its subagents did."""
    was_cut_short: bool | None = None
    """Its last output was a tool call, or it was aborted. None where the transcript has only times to go by."""
    requests: list[Request] = field(default_factory=list)
    """Its own and its subagents'."""
    lacks_requests: bool = False
    """Some of its requests are known to have left no row."""
    seems_to_edit: bool = False
    """It called an editing tool, or a command that looks as if it writes. Known without a detailed reading."""
    waited: float = 0
    """The seconds between `at` and `ended_at` in which the agent was idle, as at a question or a permission prompt."""
    compaction: str = ""
    """The last summary of the conversation that was recorded in or after this turn, and before the next."""
    hooked: bool = False
    """One of the person's hooks ran after an edit or as the turn ended, and may have reformatted files."""
    allowance: AllowanceUse | None = None
    branch: str | None = None
    """The branch that was checked out at its prompt, where that is recorded."""

    @property
    def seconds(self) -> float | None:
        """The time the agent worked."""
        return max((self.ended_at - self.at).total_seconds() - self.waited, 0) if self.at and self.ended_at else None

    @property
    def is_finished(self) -> bool:
        """Whether the agent ended the turn itself, and the person did not interrupt it or type while it worked."""
        if self.was_cut_short is not None:
            return not self.was_cut_short
        began = [each.began_at or each.at if isinstance(each, Command) else each.at for each in self.actions]
        return bool(self.reply) and not (self.ended_at and any(epoch(at) > epoch(self.ended_at) for at in began))

    @property
    def sent(self) -> str:
        """The text that the model got: the prompt, or what it expanded to."""
        return self.expansion or self.prompt

    def note_supplied(self, texts: Mapping[str, str]) -> None:
        self.actions += (Use(self.at, "supplied", name, output=text) for name, text in texts.items())


@dataclass(slots=True)
class Reported:
    """The cost and usage that the agent itself summed up, which also cover requests that left no row."""

    usd: float | None
    tokens: dict[str, Tokens]


@dataclass(slots=True)
class Start:
    """What the agent recorded about git before the first prompt."""

    commit: str | None = None
    subject: str | None = None
    uncommitted: dict[str, str] | None = None
    """Git's two-letter status by path, where the whole list was recorded."""


@dataclass(slots=True)
class Thread:
    """One conversation. Its actions, images and `start` are filled only when it is read in detail."""

    id: str
    source: Source
    cwd: str | None = None
    branch: str | None = None
    given_title: str | None = None
    start: Start = field(default_factory=Start)
    turns: list[Turn] = field(default_factory=list)
    inherited: list[Turn] = field(default_factory=list)
    """The conversation before a fork or a chunk began."""
    summary: str = ""
    """What the agent was told of a compacted conversation that came before the first prompt."""
    requests: list[Request] = field(default_factory=list)
    """Every request that it paid for, including those of subagents and of turns that the person rewound."""
    reported: Reported | None = None
    lacks_requests: bool = False
    """Some requests are known to have left no row."""
    shares_total: bool = False
    """The agent's own total exists, but also covers another thread or chunk."""
    rewound_edits: bool = False
    is_cut: bool = False
    """Its transcript was read only up to a limit, so what came later is unknown."""
    problems: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return title_of(self.given_title or self.turns[0].prompt or "An image")

    @property
    def started_at(self) -> datetime | None:
        return self.turns[0].at

    @property
    def seconds(self) -> float | None:
        """The time the agent worked, without the person's pauses."""
        spans = [seconds for turn in self.turns if (seconds := turn.seconds) is not None]
        return sum(spans) if spans else None

    @property
    def reads_by_shell(self) -> bool:
        return self.source in KNOWN_AGENTS and KNOWN_AGENTS[self.source].reads_by_shell

    @property
    def actions(self) -> list[Action]:
        return [action for turn in self.turns for action in turn.actions]

    @property
    def has_unread_steps(self) -> bool:
        """Whether it made a command or an edit that the transcript does not spell out."""
        return any(isinstance(action, Use) and action.kind == "unread" for action in self.actions)

    @property
    def main_model(self) -> str | None:
        """The model that answered most often, as a preview would name it."""
        return self.model_and_effort(self.requests)[0]

    def model_and_effort(self, requests: Iterable[Request]) -> tuple[str | None, str | None]:
        """The model that answered most of these requests, as a preview would name it, and its most usual effort."""
        efforts: dict[str, dict[str | None, int]] = {}
        for (model, effort, by_subagent), count in Counter(map(_WHO_ANSWERED, requests)).items():
            if not by_subagent and model != UNKNOWN_MODEL:
                counts = efforts.setdefault(makers_name(model), {})
                counts[effort] = counts.get(effort, 0) + count
        if not efforts:
            return None, None
        main = max(efforts, key=lambda model: sum(efforts[model].values()))
        effort = max(efforts[main], key=efforts[main].__getitem__)
        return with_prefix(self.source, main), effort

    def between(self, first: int, end: int) -> "Thread":
        """Return `turns[first:end]` as a thread that inherits the turns before, and has only their own cost."""
        turns = self.turns[first:end]
        requests = [request for turn in turns for request in turn.requests]
        is_whole = len(turns) == len(self.turns) and len(requests) == len(self.requests)
        return replace(
            self,
            start=Start() if first else self.start,
            summary="" if first else self.summary,
            turns=turns,
            inherited=[*self.inherited, *self.turns[:first]],
            requests=requests,
            reported=self.reported if is_whole else None,
            shares_total=self.shares_total or bool(not is_whole and self.reported and self.reported.usd),
            lacks_requests=any(turn.lacks_requests for turn in turns),
        )

    def note_damage(self, damage: Damage) -> None:
        self.problems += damage.problems
        self.is_cut |= damage.is_cut
        if damage.hides_usage:
            self.lacks_requests = True
            for turn in self.turns:
                turn.lacks_requests = True

    def note_waits(self, waits: Iterable[Wait]) -> None:
        """Take the times in which the agent was idle off its turns. They may overlap."""
        turn_at, counted_until = turn_finder(self.turns), 0.0
        for start, end in sorted(waits) if self.turns else ():
            turn = turn_at(datetime.fromtimestamp(start, UTC))
            start, end = max(start, counted_until, epoch(turn.at)), min(end, epoch(turn.ended_at))
            if end > start:
                turn.waited, counted_until = turn.waited + end - start, end

    def share_out(self, rewound: Sequence[Turn], edited_at: Iterable[str | None], actions: Iterable[Action]) -> None:
        """Give each request, sign of an edit and action to the turn under way. Those of `rewound` turns go to none."""
        if not self.turns:
            return
        turn_at = turn_finder(self.turns, rewound)
        served = [request for request in self.requests if not request.between_turns]
        times = moments([request.counts_at or request.timestamp for request in served])
        for request, turn in zip(served, map(turn_at, times), strict=True):
            turn.requests.append(request)
        for turn in map(turn_at, moments(list(edited_at))):
            turn.seems_to_edit = True
        for action in actions:
            turn_at(action.at).actions.append(action)
        for turn in self.turns:
            turn.actions.sort(key=lambda action: epoch(action.at))
        self.rewound_edits = any(isinstance(action, Edit) for turn in rewound for action in turn.actions)


def turn_finder(live: Sequence[Turn], rewound: Sequence[Turn] = ()) -> Callable[[datetime | None], Turn]:
    """Return a function that gives the turn under way at a time. A time before the first turn gives that turn."""
    turns = sorted([*rewound, *live], key=lambda turn: epoch(turn.at)) if rewound else live
    later_starts = list(accumulate((turn.at or _LONG_AGO for turn in turns), max))[1:]
    return lambda at: turns[bisect_right(later_starts, at or _LONG_AGO)]


def title_of(text: str) -> str:
    words = " ".join(text.lstrip()[: TITLE_LENGTH * 4].split())
    return words if len(words) <= TITLE_LENGTH else words[: TITLE_LENGTH - 1] + "…"


def epoch(at: datetime | None) -> float:
    """Return a time in seconds since 1970, or 0 for an unknown one."""
    return at.timestamp() if at else 0


def turn_starts(turns: Sequence[Turn]) -> list[float]:
    """When each turn began, in seconds. The list is sorted even where the clock was set back."""
    return list(accumulate((epoch(turn.at) for turn in turns), max))


def by_model(requests: Iterable[Request]) -> dict[str, Tokens]:
    counts: dict[str, list[Counts]] = defaultdict(list)
    for request in requests:
        counts[request.model].append(request.counts)
    return {model: total_of(each) for model, each in counts.items()}


def includes_tokens(whole: Mapping[str, Tokens], some: Mapping[str, Tokens]) -> bool:
    """Whether `whole` has at least as many tokens as `some`, of every kind and model."""
    return not any(count.beyond(whole.get(model, Tokens())) for model, count in some.items())


def total_of(counts: Sequence[Counts]) -> Tokens:
    return Tokens(*map(sum, zip(*counts, strict=True)))
