"""Find the commit that a checkout was on at some moment, from records, reflogs and the files that a thread saw."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from thread_replay.agents.transcripts.actions import Command
from thread_replay.agents.transcripts.threads import epoch
from thread_replay.rewind.baseline.choice import StartCommit
from thread_replay.rewind.events.evidence import Evidence
from thread_replay.rewind.events.shown_head import ShownHead
from thread_replay.rewind.events.text_changes import edited, explains
from thread_replay.rewind.events.timeline import CLOCK_SLACK
from thread_replay.rewind.leftovers import Leftovers
from thread_replay.rewind.repository import DAY, Commit, Files

SEARCHED_DAYS = 14
MOST_CANDIDATES = 400
MOST_COMPARED_FILES = 40


@dataclass(frozen=True)
class Clues:
    """What points to the commit, apart from the contents of files."""

    commit: str | None
    subject: str | None
    branch: str | None
    previous: str | None
    """Where HEAD was last known to be."""
    has_reflog: bool
    """The checkout's reflog is that of the folder that the thread worked in."""
    made_by: Command | None = None
    """A command that may have made the commit, as a merge or a rebase does."""
    shown: ShownHead | None = None
    """Where git showed HEAD to be in the first turn."""
    earlier: Leftovers = field(default_factory=Leftovers)
    """What the turns before left."""


class CommitSearch:
    """Finds the commit that HEAD was on when the evidence begins."""

    def __init__(self, evidence: Evidence, clues: Clues) -> None:
        self.clues, self.timeline, self.first_seen = clues, evidence.timeline, evidence.first_seen
        self.repository, self.began = evidence.repository, evidence.began
        ranked = sorted(self.first_seen, key=lambda path: not self.first_seen[path].edits)
        self._paths = ranked[:MOST_COMPARED_FILES]
        self._fits_cache: dict[tuple[str, str | None], bool] = {}

    def choose(self) -> StartCommit | None:
        """Return the commit by the surest source there is: the record, the reflog, git's output, then the files."""
        if recorded := self.repository.commit(self.clues.commit):
            return StartCommit(recorded, "recorded", self._warning_about(recorded))
        if not self.began:
            return None
        if self.clues.has_reflog and (logged := self._logged("HEAD")):
            return StartCommit(logged, "reflog")
        if self._shown and not self._is_late(self._shown):
            return StartCommit(self._shown, "search")
        continued = self._continuing
        best = self._best(continued)
        if best is None or not self._fits_all(best):
            best = self._best(likely := [*continued, *self._without_own_work(list(self._likely()))])
            if best is None or not self._fits_all(best):
                best = self._best([*likely, *self._without_own_work(self._authored_before())])
        if best is None:
            return None
        if best not in continued:
            return StartCommit(best, "search", self._warning_about_found(best))
        earlier = self.clues.earlier
        is_own = self.clues.shown and any(_same_commit(self.clues.shown.commit, name) for name in earlier.replaced)
        warning = earlier.warning or (None if is_own else self._warning_about_gone())
        return StartCommit(best, "search", warning, replaced=earlier.replaced, continues=True)

    @cached_property
    def _continuing(self) -> list[Commit]:
        """Where the turns before left HEAD, and the commits that the person has made on it since, latest first."""
        earlier = self.clues.earlier
        if not earlier.head or earlier.head_moved or not (line := self.repository.named(earlier.head)):
            return []
        since = self.repository.stored_between(max(line[0].committed, self.began - SEARCHED_DAYS * DAY), self.began - 1)
        own = next((commit for commit in self.timeline.own_commits if commit.committed <= self.timeline.ended), None)
        if own and own.parent != earlier.head and any(commit.id == own.parent for commit in since):
            return []  # its own first commit shows that HEAD was elsewhere
        while not (own and own.parent == line[-1].id) and (child := self._next_with_earlier_work(line[-1], since)):
            line.append(child)
        return self._without_own_work(line[::-1])

    def _next_with_earlier_work(self, parent: Commit, commits: Sequence[Commit]) -> Commit | None:
        """The child of a commit that holds what the turns before wrote, or that changes only their files."""
        earlier = self.clues.earlier
        first = min(earlier.written_at.values(), default=self.began)
        children = [
            each for each in commits if each.parent == parent.id and each.authored > first and not each.is_merge
        ]
        for child, changes in zip(children, self.repository.changes(children).values(), strict=True):
            ours = [change for change in changes if change.path in earlier.written_at]
            if ours and (ours == changes or any(change.after == earlier.files.get(change.path) for change in ours)):
                return child
        return None

    @cached_property
    def _shown(self) -> Commit | None:
        return self.repository.commit(self.clues.shown.commit) if self.clues.shown else None

    def _warning_about_gone(self) -> str | None:
        """The warning where the transcript names a commit that no longer exists."""
        gone = self.clues.commit or (self.clues.shown and not self._shown and self.clues.shown.commit)
        return f"stands in for {gone[:12]}, which is gone" if gone else None

    def _warning_about_found(self, found: Commit) -> str | None:
        rewritten = "was rewritten after the thread, so may have later changes"
        return self._warning_about_gone() or (rewritten if found.committed > self.began else None)

    def given(self, commit: Commit) -> StartCommit:
        """Return the person's own choice as the start, with a warning if it holds the thread's work."""
        is_fair = not self.began or self._without_own_work([commit])
        return StartCommit(
            commit, "given", None if is_fair else "already holds the thread's own work, and so its answer"
        )

    def _warning_about(self, recorded: Commit) -> str | None:
        logged = self._logged("HEAD") if self.began and self.clues.has_reflog and not self.clues.made_by else None
        if logged and logged.id != recorded.id and not self._is_late(logged):
            return f"was recorded, but the reflog has {logged.id[:12]} at the first prompt"
        return None

    def _logged(self, name: str) -> Commit | None:
        """The commit that a ref was on, by its reflog. One of the very same second must not hold the thread's work."""
        moves = self.repository.reflog(name)
        passed = [move for move in moves if move.at <= self.began]
        later = moves[len(passed) :]
        if not passed or (later and later[0].old != passed[-1].new):  # the reflog has a gap here
            return None
        certain = [move.new for move in passed if move.at < int(self.began)][-1:]
        commits = self.repository.named(*(move.new for move in reversed(passed) if move.at >= int(self.began)))
        return next(iter(self._without_own_work(commits) or self.repository.named(*certain)), None)

    def _likely(self) -> Iterator[Commit]:
        """Candidates that something points to, the most trusted first."""
        branch, before = self.clues.branch, f"--min-age={int(self.began)}"
        branches = [f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"] if branch else []
        if branch and branch.startswith(("origin/", "upstream/")):
            branches = [f"refs/remotes/{branch}", f"refs/heads/{branch.partition('/')[2]}"]
        if (command := self.clues.made_by) and re.search("Merge made by|Successfully rebased", command.output):
            since = f"--max-age={int(epoch(command.began_at or command.at)) - CLOCK_SLACK}"
            yield from self.timeline.everywhere(since, before, "--date-order")[:1]
        shown = self.clues.shown
        if subject := self.clues.subject or (shown and shown.subject):  # that commit was rewritten
            yield from (commit for commit in self._authored_before() if commit.subject == subject)
        if branches and (logged := self._logged(branches[0])):
            yield logged
        if first := next(iter(self.timeline.own_commits), None) or self._first_with_the_work():
            ancestors = self.repository.commits("--first-parent", "--skip=1", "--max-count=200", first.id)
            yield from [commit for commit in ancestors if commit.authored <= self.began][:1]
        for name in branches:
            yield from self.repository.commits(
                "--first-parent", "--max-count=2", before, "--end-of-options", name, "--"
            )
        if previous := self.repository.commit(self.clues.previous):
            yield previous
        yield from self.repository.commits("--first-parent", "--max-count=2", before, "HEAD", "--")

    def _first_with_the_work(self) -> Commit | None:
        """The first later commit that holds the result of one of the thread's edits."""
        results = {(e.path, text) for e in self.timeline.events.edits if (text := edited(e.before, e))}
        paths = sorted({path for path, _ in results})[:MOST_COMPARED_FILES]
        later = [c for c in self.timeline.since if self.began <= c.authored < self.began + 3 * DAY] if paths else []
        files = self.repository.files_at([commit.id for commit in later[:100]], paths[:8])
        return next((commit for commit in later[:100] if not results.isdisjoint(files[commit.id].items())), None)

    def _authored_before(self) -> list[Commit]:
        """The candidates of the wide search, latest first. A repository that lay idle still gives its last 30."""
        recent = self.repository.stored_between(self.began - SEARCHED_DAYS * DAY, self.began)
        found = {
            *recent,
            *(self.timeline.everywhere(f"--min-age={int(self.began)}", "--max-count=30") if len(recent) < 30 else ()),
            *(commit for commit in self.timeline.since if commit.authored <= self.began),
        }
        latest = sorted(found, key=lambda commit: (-commit.authored, commit.committed, commit.id))[:MOST_CANDIDATES]
        return sorted(latest, key=self._is_late)

    def _is_late(self, commit: Commit) -> bool:
        """Whether it was stored after the moment searched for, whenever it was first authored."""
        return commit.committed >= int(self.began)

    def _without_own_work(self, commits: Sequence[Commit]) -> list[Commit]:
        """Drop the commits that hold the thread's own work. One that was amended or squashed afterwards can."""
        late = [commit for commit in commits if self._is_late(commit)]
        if not late:
            return list(commits)
        unfair = {commit.id for commit in self.timeline.own_commits}
        for commit in sorted(self.timeline.since, key=lambda each: each.committed):
            unfair |= {commit.id} if commit.parent in unfair else set()
        paths = [path for path, seen in self.first_seen.items() if seen.edits]
        files = self.repository.files_at([commit.id for commit in late], paths)
        versions = {version for found in files.values() for version in found.items()}
        worked = {(path, text) for path, text in versions if self.first_seen[path].holds_work(text)}
        unfair |= {name for name, found in files.items() if not worked.isdisjoint(found.items())}
        unfair |= self._with_shell_work(late)
        return [commit for commit in commits if commit.id not in unfair]

    def _with_shell_work(self, commits: Sequence[Commit]) -> set[str]:
        """The commits that hold a shell edit: they change a file that a command wrote, using that command's words."""
        shells = [shell for shell in self.timeline.events.shells if shell.effects.writes]
        patterns = {name for shell in shells for name in shell.effects.writes if name and name not in self.first_seen}
        if not patterns:
            return set()
        return {
            name
            for name, changes in self.repository.changes(commits, sorted(patterns)).items()
            for change in changes
            if explains([s.command.text for s in shells if s.names(change.path)], change.before, change.after)
        }

    def _best(self, commits: Sequence[Commit]) -> Commit | None:
        """The one whose files are most like those recorded. Of equals, the first."""
        files = self.repository.files_at([commit.id for commit in commits], self._paths)
        return max(commits, key=lambda commit: self._likeness(self._as_left(commit, files[commit.id])), default=None)

    def _as_left(self, commit: Commit, files: Files) -> Files:
        """A commit's files with the work that the turns before left on it, as far as this turn found that work."""
        earlier = self.clues.earlier
        if commit not in self._continuing:
            return files
        for path in earlier.written_at.keys() & files.keys():
            found = self.first_seen[path].text  # a formatter or the person may have had the last word
            files = files | {path: earlier.files.get(path, files[path]) if found is None else found}
        return files

    def _likeness(self, files: Files) -> tuple[int, ...]:
        """A score for sorting. Edited files outrank those only read, and files seen before HEAD moved the rest."""
        fitting = [self.first_seen[path] for path, text in files.items() if self._fits(path, text)]
        edits = [each for each in fitting if each.edits and each.shows_content]
        early_edits = sum(not each.after_head_moved for each in edits)
        present = sum(text is not None for path, text in files.items() if self.first_seen[path].shows_content)
        in_place = sum(each.fits_in_place(files[each.event.path]) for each in edits)
        early = sum(not each.after_head_moved for each in fitting)
        return early_edits, len(edits), in_place, early, len(fitting), present

    def _fits(self, path: str, text: str | None) -> bool:
        if (path, text) not in self._fits_cache:
            self._fits_cache[path, text] = self.first_seen[path].fits(text)
        return self._fits_cache[path, text]

    def _fits_all(self, commit: Commit) -> bool:
        return all(
            self._fits(*each) for each in self._as_left(commit, self.repository.files(commit.id, self._paths)).items()
        )


def _same_commit(one: str, other: str) -> bool:
    """Whether two hashes, which may be cut short, name one commit."""
    return one.startswith(other) or other.startswith(one)
