"""The one template environment. Everything it prints is escaped, and what a report prints is also masked."""

import re
from pathlib import Path

from jinja2 import Environment, FunctionLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from thread_replay.api.verdicts import points, times
from thread_replay.records.usage import dollars
from thread_replay.records.wording import counted
from thread_replay.reports.wording import linked, plain, unlinked
from thread_replay.secrets import masked

STATIC = Path(__file__).with_name("static")

_TONES = {
    **dict.fromkeys(("done", "complete", "ready", "ok", "passed", "win", "better", "merged", "reported"), "good"),
    **dict.fromkeys(("failed", "blocked", "problem", "loss", "worse", "stalled"), "bad"),
    **dict.fromkeys(("partial", "stopped", "capped", "interrupted", "unknown", "caveats", "caveat", "warning"), "warn"),
    **dict.fromkeys(("waiting", "not_started", "blocker", "question"), "warn"),
    **dict.fromkeys(("running", "working", "in_command"), "busy"),
}
# Controls, and the marks that reorder text so that code reads as something it is not.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render(template: str, /, **values: object) -> Markup:
    return Markup(environment.get_template(template).render(values))


def presentable(text: str) -> str:
    """Text from a thread or a model, as a report may show it."""
    return _UNSEEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", masked(text))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def roughly(minutes: float) -> str:
    """A forecast of a duration."""
    return f"{minutes / 60:.1f} h" if minutes >= 90 else f"{max(round(minutes), 1)} min"


def percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.0%}"


def words(name: str) -> str:
    return name.replace("_", " ")


def badge(state: str | None, text: str | None = None) -> Markup:
    """A coloured status label. The stylesheet also gives each colour a symbol."""
    tone = _TONES.get(state or "", "plain")
    return Markup('<span class="badge {}">{}</span>').format(tone, text or words(state or "unknown"))


def unbroken(text: str) -> Markup:
    """Keep a heading from wrapping at a hyphen inside a model's name."""
    return Markup(" ").join(Markup('<span class="word">{}</span>').format(word) for word in presentable(text).split())


def advice(message: str) -> Markup:
    """A message in a report: masked, and with the labels of the controls that it names."""
    return unlinked(presentable(message))


def _template_source(name: str) -> str:
    """Read a template. `page/shell.html` names `shell.html` among the templates of the package `page`."""
    package, file = name.split("/")
    return (Path(__file__).parents[1] / package / "templates" / file).read_text(encoding="utf-8")


@pass_context
def _finalize(context: Context, value: object) -> object:
    # The page's own templates hold prompts that the user edits and sends, which must stay as they were typed.
    if (context.name or "").startswith("reports/") and not isinstance(value, Markup):
        return presentable(str(value))
    return value


environment = Environment(
    loader=FunctionLoader(_template_source),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_FILTERS = (advice, badge, counted, dollars, duration, linked, percent, plain, points, roughly, times, unbroken, words)
environment.filters |= {each.__name__: each for each in _FILTERS}
