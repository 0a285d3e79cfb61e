"""A turn's contacts with the outside world, each with what came back and with its place among the turn's edits."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from thread_replay.agents.transcripts.actions import Action, Command, Edit, Read, Use
from thread_replay.agents.transcripts.threads import Turn
from thread_replay.rewind.events.file_events import FileEvents
from thread_replay.rewind.locate.path_map import PathMap
from thread_replay.rewind.outside.traffic import READS, Way, traffic_of, way_of_page, way_of_tool

Channel = Literal["command", "mcp", "web", "skill", "question", "supplied", "file"]

_DOCUMENT = re.compile(r"(?<![\w:/.])~?/[\w./-]+\.(?:md|txt|pdf|log)\b")
_PRINTS = re.compile(r"(cat|sed -n|head|tail|nl) [^;&\n]*$")
_SAVED_OUTPUT = re.compile(r"[Oo]utput (?:has been )?saved to:? (/\S*\w)")
_SHOWS_REMOTE = re.compile(r"\bgit (log|diff|show)\b[^;&|\n]*\b(origin/|upstream/|FETCH_HEAD)")
_TAKES_REMOTE_FILES = re.compile(r"\bgit (checkout (origin/|FETCH_HEAD)\S* [^-&;|]*--? |restore [^;&|\n]*origin/)")
_OTHER_BRANCH = r"(?!HEAD|(?:origin/)?(?:main|master)\b|[0-9a-f]{7})\w[\w./-]*"
_SHOWS_OTHER_BRANCH = re.compile(rf"\bgit show {_OTHER_BRANCH}:")
_TAKES_FROM_OTHER_BRANCH = re.compile(
    rf"\bgit (checkout {_OTHER_BRANCH} -- |restore (-s |--source[ =]){_OTHER_BRANCH})"
)
_STASH = re.compile(r"\bgit stash\b(?! (?:list|show|drop))(?: (pop|apply))?")
_REFUSED = re.compile(
    r"(?i)HTTP [45]\d\d|could not resolve|not.found|gh auth login|unknown (flag|json|command)|no pull requests|usage:"
)
_MAY_FIND_NOTHING = re.compile(r"\b(list|status|search|ls-remote|watch)\b|--jq|-q |[|>]|\$\(")


@dataclass(frozen=True)
class Contact:
    """One action that went outside, or brought the agent something from there."""

    action: Action
    channel: Channel
    way: Way
    name: str
    """The program, server or skill, for a caveat."""
    source: str = ""
    """What was asked for, for the contender."""
    is_work: bool = False
    """It may itself have made part of the result, wherever it stands."""
    stage: Literal["before", "amid", "after"] = "before"
    """Where it stands among the turn's edits. Work that is only delivered, with no edit, is done once it is sent."""
    follows_delivery: bool = False
    """The turn's work had been sent somewhere by then, so this may be a reaction to it."""

    @property
    def text(self) -> str:
        """What came back. Empty where the transcript lacks it."""
        action = self.action
        return (action.text if isinstance(action, Read) else "" if isinstance(action, Edit) else action.output).strip()

    @property
    def is_reading(self) -> bool:
        return self.way in READS


def contacts_of(turn: Turn, path_map: PathMap, writers: Collection[int] = ()) -> list[Contact]:
    """A turn's contacts, in order. `writers` are the ids of the commands that wrote files of the repository."""
    finder = _Finder(turn, path_map)
    edits = [
        index
        for index, action in enumerate(turn.actions)
        if (path_map.relative(action.path) if isinstance(action, Edit) else id(action) in writers)
    ]
    contacts, is_sent = list[Contact](), False
    for index, action in enumerate(turn.actions):
        for contact in finder.contacts(action):
            has_begun = bool(edits) and index > edits[0]
            is_over = index > edits[-1] if edits else is_sent
            stage: Literal["before", "amid", "after"] = "after" if is_over else "amid" if has_begun else "before"
            contacts.append(replace(contact, stage=stage, follows_delivery=is_sent))
            is_sent |= contact.way == "send" and (has_begun if edits else contact.name in ("git push", "gh"))
    # What was saved to a file is not lost if the agent then printed what it needed of it.
    return [each for each in contacts if each.way != "download" or not finder.was_shown(each.action)]


def writers_in(events: FileEvents) -> set[int]:
    """The ids of the commands that wrote files of the repository."""
    return {id(shell.command) for shell in events.shells if shell.effects.writes}


def outside_documents(text: str, path_map: PathMap) -> list[str]:
    """The documents that a request names and that are not in the repository."""
    in_repository = f"/{path_map.root.name}/"  # the home of the time may be unknown
    return [path for path in _DOCUMENT.findall(text) if in_repository not in path and path_map.relative(path) is None]


@dataclass
class _Finder:
    """Goes through a turn's actions, and remembers which files hold things from outside."""

    turn: Turn
    path_map: PathMap
    saved: dict[str, Contact] = field(default_factory=dict)
    """The contact that filled each such file or folder."""
    shown: set[str] = field(default_factory=set)
    has_fetched: bool = False
    has_stashed: bool = False

    def __post_init__(self) -> None:
        self.documents = [path.removeprefix("~") for path in outside_documents(self.turn.sent, self.path_map)]
        self.has_outputs = any(isinstance(each, Command) and each.output for each in self.turn.actions)

    def contacts(self, action: Action) -> Iterator[Contact]:
        match action:
            case Command():
                yield from self._of_command(action)
            case Read(path=path) if self.path_map.relative(path) is None:
                if origin := self._origin(path):
                    yield replace(origin, action=action, source=path)
                elif "/".join(path.split("/")[-2:]) in self.turn.sent:
                    yield Contact(action, "file", "page", path, path)
            case Use(kind="mcp"):
                way = way_of_tool(action.name, action.tool, action.subject)
                source = f"{action.name} {action.tool} {action.subject}"
                yield self._noting_saved(Contact(action, "mcp", way, action.name, source, is_work=way == "act"))
            case Use(kind="web"):
                yield Contact(action, "web", way_of_page(action.subject), "web", action.subject or "a web search")
            case Use(kind="skill"):
                yield Contact(action, "skill", "page", action.name, f"the skill {action.name}")
            case Use(kind="question"):
                yield Contact(action, "question", "page", "question", "the person's answers to questions")
            case Use(kind="supplied"):
                yield Contact(action, "supplied", "page", action.name, action.name)

    def was_shown(self, download: Action) -> bool:
        paths = [path for path, contact in self.saved.items() if contact.action is download]
        return bool(paths) and self.shown.issuperset(paths)

    def _of_command(self, command: Command) -> Iterator[Contact]:
        text = command.text
        traffic = traffic_of(text, command.cwd or str(self.path_map.root / self.path_map.subfolder))
        self.has_fetched |= traffic.fetches
        ways = traffic.ways
        yield from (Contact(command, "command", way, ways[way]) for way in ("send", "act") if way in ways)
        way = next((way for way in READS if way in ways), None)
        if "download" in ways or (way and traffic.saved and not command.output.strip()):
            if command.succeeded:
                name = ways.get("download") or ways[way or "live"]
                is_work = any(map(self.path_map.holds, traffic.saved))
                yield Contact(command, "command", "download", name, is_work=is_work)
        elif self.has_fetched and _TAKES_REMOTE_FILES.search(text):
            yield Contact(command, "command", "download", "git fetch", is_work=True)
        elif command.succeeded and (self._takes_a_stash(text) or _TAKES_FROM_OTHER_BRANCH.search(text)):
            yield Contact(command, "command", "act", "git, with another branch or a stash", is_work=True)
        elif way:
            found_nothing = self.has_outputs and _MAY_FIND_NOTHING.search(text) and not command.output.strip()
            if not (found_nothing or _is_only_an_error(command)):
                yield self._noting_saved(Contact(command, "command", way, ways[way], text))
        elif not ways and command.succeeded and (contact := self._shows_outside_matter(command)):
            yield contact
        for path in traffic.saved:
            if not self.path_map.holds(path):
                self.saved[path] = Contact(command, "command", way or "page", next(iter(ways.values())))

    def _shows_outside_matter(self, command: Command) -> Contact | None:
        """The contact of a local command that printed a named document, a saved reading or another branch."""
        text = command.text
        if _PRINTS.match(text) and (named := [path for path in self.documents if path in text]):
            return Contact(command, "file", "page", named[0], text)
        if not command.output.strip():
            return None
        if origin := self._origin(f"{command.cwd} {text}"):
            return replace(origin, action=command, source=text)
        if _SHOWS_OTHER_BRANCH.search(text):
            return Contact(command, "command", "status", "git show", text)
        is_remote = self.has_fetched and _SHOWS_REMOTE.search(text)
        return Contact(command, "command", "status", "git fetch", text) if is_remote else None

    def _takes_a_stash(self, text: str) -> bool:
        """Whether a command brings back a stash that was made before the turn."""
        takes = False
        for verb in _STASH.findall(text):
            takes, self.has_stashed = takes or (bool(verb) and not self.has_stashed), self.has_stashed or not verb
        return takes

    def _noting_saved(self, contact: Contact) -> Contact:
        """Return a contact, and note the file that Claude Code saved its output to if that was long."""
        if contact.is_reading and (saved := _SAVED_OUTPUT.search(contact.text[:500])):
            self.saved[saved[1]] = contact
        return contact

    def _origin(self, text: str) -> Contact | None:
        """The contact that filled a file which `text` names."""
        paths = [path for path in self.saved if path in text]
        self.shown.update(paths)
        return self.saved[paths[0]] if paths else None


def _is_only_an_error(command: Command) -> bool:
    """Whether a command read nothing but a refusal. Its status cannot tell: that is only its last program's."""
    return not command.succeeded and len(command.output) < 1_000 and bool(_REFUSED.search(command.output))
