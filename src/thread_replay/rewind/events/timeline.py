"""The commits around a thread, and which of them it made."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from thread_replay.agents.transcripts.actions import Command
from thread_replay.agents.transcripts.threads import epoch
from thread_replay.rewind.events.file_events import FileEvents, ShellEvent
from thread_replay.rewind.repository import DAY, Commit, Repository

REWRITTEN_WITHIN = 90 * DAY
VERSIONS_WITHIN = 14 * DAY
MOST_VERSIONS = 30
CLOCK_SLACK = 2


@dataclass
class Timeline:
    repository: Repository
    events: FileEvents
    began: float
    """When the first prompt was sent, or else when HEAD moved to the commit that the work began on."""

    def everywhere(self, *limits: str) -> list[Commit]:
        """The commits within `limits` on any branch or in any reflog, without stashes."""
        return [each for each in self.repository.commits("--all", "--reflog", *limits) if not each.is_stash]

    @cached_property
    def ended(self) -> float:
        """When the last event came."""
        return max([self.began, *(epoch(event.at) for _, event in self.events.in_order)])

    @cached_property
    def since(self) -> list[Commit]:
        """The commits made or rewritten since the thread began, in the order of their authoring."""
        found = self.repository.stored_between(self.began, self.ended + REWRITTEN_WITHIN)
        found.reverse()  # so that, within one second, parents come first
        return sorted(found, key=lambda commit: (commit.authored, commit.committed))

    @cached_property
    def own(self) -> dict[int, list[Commit]]:
        """The thread's commits, by the index of the event that made them."""
        commands = {
            index: event
            for index, (_, event) in enumerate(self.events.in_order)
            if isinstance(event, ShellEvent) and event.effects.commits
        }
        printed = self.repository.named(*(name for shell in commands.values() for name in shell.command.commits))
        own: dict[int, list[Commit]] = {}
        for index, shell in commands.items():
            taken = [commit for commits in own.values() for commit in commits]
            own[index] = [commit for commit in self._made_by(shell, printed) if commit not in taken]
        return own

    @property
    def own_commits(self) -> list[Commit]:
        return [commit for commits in self.own.values() for commit in commits]

    def versions(self, path: str, at: float) -> list[str]:
        """The contents that a file had in the commits of any branch around a time, the likeliest first."""
        since, until = f"--max-age={max(int(at) - VERSIONS_WITHIN, 0)}", f"--min-age={int(at) + VERSIONS_WITHIN}"
        commits = self.everywhere(since, until, "--full-history", "--no-merges", "--", f":(literal){path}")
        nearest = sorted(commits, key=lambda commit: abs(commit.authored - at))[:MOST_VERSIONS]
        nearest.sort(key=lambda commit: commit.authored > at)
        changes = self.repository.changes(nearest, [f":(literal){path}"])
        # The file as the next commit found it is the likeliest of all.
        following = next((changes[commit.id] for commit in nearest if commit.authored > at), [])
        texts = [change.before for change in following]
        texts += (text for commit in nearest for change in changes[commit.id] for text in (change.after, change.before))
        return [text for text in dict.fromkeys(texts) if text is not None]

    def _made_by(self, shell: ShellEvent, printed: list[Commit]) -> Iterator[Commit]:
        """Yield the commits that a command made.

        A commit whose hash was not printed, or is gone, is known by its subject and time, which a rebase keeps.
        """
        command = shell.command
        found = {each.subject: each for each in printed if each.id.startswith(tuple(command.commits))}
        if not command.commits or len(found) < len(command.commits):
            first, last = epoch(command.began_at or command.at) - CLOCK_SLACK, epoch(command.at) + CLOCK_SLACK
            for commit in self.since:
                timely = first <= commit.authored <= last or (
                    "--amend" in command.text and first <= commit.committed <= last
                )
                if timely and _gives_subject(command, commit.subject):
                    found.setdefault(commit.subject, commit)
        yield from (commit for commit in found.values() if not commit.is_merge)


def _gives_subject(command: Command, subject: str) -> bool:
    """Whether a command printed or gave a commit's subject. The end of a trailer in its message does not count."""
    is_given = _plain(subject) in _plain(command.text) and f"-{subject}" not in command.text
    return is_given or subject in command.commits.values()


def _plain(text: str) -> str:
    """Drop quotes, backslashes and spaces, so that a subject can be found in the command that committed it."""
    return re.sub(r"""[\\'"`\s]""", "", text)
