"""The changes to review, from pull request numbers and ranges. Calls block."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from thread_replay.errors import Refusal
from thread_replay.planning.planner import refuse_repeats
from thread_replay.review.pulls import PullRequests, fork_point
from thread_replay.workspace.git.commands import Git, printable

_NUMBER = re.compile(r"(?:#|!|pr[-# ]?)?([0-9]{1,9})", re.IGNORECASE)
_RANGE = re.compile(r"(.+?)\.\.\.?(.*)")


@dataclass(frozen=True)
class Change:
    id: str
    title: str
    description: str
    repo: Path
    """Holds its commits: the user's checkout, or our own repository of pull requests."""
    base: str
    head: str
    caveat: str | None = None


def change_id(typed: int | str) -> str:
    text = str(typed).strip()
    number = _number(text)
    return re.sub(r"[/\s]", "-", text) if number is None else f"pr-{number}"


def find_changes(
    given: Sequence[int | str], checkout: Path, remote: str | None, cache: Path, env: Mapping[str, str]
) -> list[Change]:
    if not given:
        raise Refusal("No changes were given.", "Name a pull request number or a BASE..HEAD range in `changes`.")
    refuse_repeats([change_id(each) for each in given], "change")
    typed = [str(each).strip() for each in given]
    found = {text: _range(text, checkout) for text in typed if _number(text) is None}
    if numbers := {text: number for text in typed if (number := _number(text)) is not None}:
        pulls = PullRequests(checkout, remote, cache, env)
        pulls.fetch(list(numbers.values()))
        found |= {text: _pull(number, pulls) for text, number in numbers.items()}
    first_named: dict[tuple[str, str], str] = {}
    for text in typed:
        if (first := first_named.setdefault((found[text].base, found[text].head), text)) != text:
            raise Refusal(f"The change {first} is repeated: {text} has the same commits.", "Name each change once.")
    return [found[text] for text in typed]


def diff(git: Git, change: Change, paths: Sequence[str] = ()) -> bytes:
    """The part of a change that `paths`, which are patterns as in .gitignore, select. Without any, all of it."""
    pathspecs = [spec for pattern in paths for spec in _pathspecs(pattern)]
    return git.raw("diff-tree", "-r", "-p", "--full-index", "-M", change.base, change.head, "--", *pathspecs)


def _pathspecs(pattern: str) -> list[str]:
    magic = ":(glob,exclude)" if pattern.startswith("!") else ":(glob)"
    glob = re.sub(r"^\./", "/", pattern.removeprefix("!")).rstrip("/")
    glob = glob.lstrip("/") if "/" in glob else "**" if glob in ("", ".") else f"**/{glob}"
    return [f"{magic}{glob}", f"{magic}{glob}/**"]


def _number(text: str) -> int | None:
    found = _NUMBER.fullmatch(text)
    return int(found[1]) if found else None


def _pull(number: int, pulls: PullRequests) -> Change:
    pull = pulls.find(number)
    messages = _messages(pulls.git, pull.base, pull.head)
    description = messages if pull.title is None else f"{pull.title}\n\n{pull.body}"
    title = f"#{number} {_first_line(description)}"
    return Change(change_id(number), title, description, pulls.git.folder, pull.base, pull.head, pull.caveat)


def _range(text: str, checkout: Path) -> Change:
    ends = _RANGE.fullmatch(text)
    if not ends:
        raise Refusal(f"Unknown change {text!r}.", "Give a pull request number, such as 12, or a range: main..feature.")
    git = Git(checkout)
    target, head = (_commit(git, end or "HEAD", text) for end in ends.groups())
    base = fork_point(git, target, head)
    if base is None:
        cause = f"The range {text} holds no change: HEAD has no commits beyond BASE, or shares no history with it."
        raise Refusal(cause, "Give the earlier commit first. In a shallow clone, fetch more history.")
    messages = _messages(git, base, head)
    return Change(change_id(text), f"{text} {_first_line(messages)}", messages, checkout, base, head)


def _commit(git: Git, revision: str, text: str) -> str:
    if commit := git.commit(revision):
        return commit
    raise Refusal(f"Unknown change {text!r}: {git.folder} has no {revision!r}.", "Check the name, or fetch it.")


def _messages(git: Git, base: str, head: str) -> str:
    log = git("rev-list", "--reverse", "--no-merges", "--format=%B", f"{base}..{head}")
    return printable(re.sub(r"(?m)^commit [0-9a-f]{40,}\n", "", log)).strip()


def _first_line(text: str) -> str:
    return text.partition("\n")[0].strip()[:120]
