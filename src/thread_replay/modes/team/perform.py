"""One spell of a worker's work: from being started or woken until it is idle again."""

import time
from contextlib import suppress
from dataclasses import replace

import anyio
from anyio import to_thread

from thread_replay.agents.protocol import Activity, Answered, Event, Lasting, LastingSession, Prompted, Used
from thread_replay.engine.job import Job
from thread_replay.modes.team import briefs
from thread_replay.modes.team.desks import NOTES, Desk
from thread_replay.modes.team.mail import message_tool
from thread_replay.modes.team.record import Worker
from thread_replay.modes.team.team import Team
from thread_replay.records.files import write_bytes
from thread_replay.records.tasks import Prompt

REPORT, CHANGES = "report.md", "changes.diff"


async def perform(job: Job) -> None:
    team = Team.of(job.batch)
    spell = Spell(job, team, team.find(job.spec.id))
    desk = await spell.desk()
    job.watchers.append(spell.notice)
    spell.presence.wanted = True
    while spell.presence.wanted:  # mail can arrive while the work is being kept
        try:
            await spell.work(desk)
        finally:
            with anyio.CancelScope(shield=True):
                spell.presence.hear()
                job.show("Committing its work")
                await keep_work(team, spell.worker, desk)


async def keep_work(team: Team, worker: Worker, desk: Desk) -> None:
    """Put all of a worker's work on its branch, and its notes and patches in its run's folder."""
    run, branches, folder = team.run_of(worker), team.branches, team.batch.run_folder(worker.run)
    commit = await desk.hand_in(worker.branch, f"Keep the work that {worker.name} left uncommitted")

    def write() -> None:
        run.tree, run.files = branches.tree(commit), branches.trees.changed_files(branches.base, commit)
        write_bytes(folder / "patch.diff", branches.trees.diff(branches.base, commit))
        if own := branches.trees.diff(branches.fork_point(commit), commit):
            write_bytes(folder / CHANGES, own)
        with suppress(OSError):  # it kept none
            write_bytes(folder / NOTES, desk.read(NOTES))

    await to_thread.run_sync(write)
    worker.commit, worker.at_work = commit if commit != worker.start else None, False
    await team.branches_moved()


class Spell:
    def __init__(self, job: Job, team: Team, worker: Worker) -> None:
        self.job, self.team, self.worker = job, team, worker
        self.presence = team.presence[worker.run]
        self.presence.hear()
        self._read = 0
        """How much of the inbox the current turn has been given."""

    async def desk(self) -> Desk:
        job, team, worker = self.job, self.team, self.worker
        job.show("Preparing the workspace")
        await team.open_branches(job.site)
        if (desk := team.desk_of(worker, job.site)) is None:
            folder = job.batch.work_folder / worker.run
            desk = await Desk.create(job.site, team.branches, folder, worker.branch, worker.name)
            await job.prepare(desk.workspace)
            await desk.check_out(worker.start)
            worker.has_desk = True
        await desk.offer_integration()
        return desk

    async def work(self, desk: Desk) -> None:
        job, team, worker = self.job, self.team, self.worker
        title, tool = f"Team {job.batch.id}: {worker.name}", message_tool(team, job.site, worker)
        assignment = replace(
            job.assignment(await desk.seal()),
            instructions=briefs.rules(worker, desk.workspace.reachable / NOTES),
            lasting=Lasting(title, [tool], resume=worker.threads[-1] if worker.briefed else None),
        )
        brief = desk.workspace.localise(briefs.brief(worker, team.charter), [team.charter.repo])
        async with job.agent(assignment) as session:
            assert isinstance(session, LastingSession)
            worker.threads += [] if worker.briefed else [session.thread]
            worker.at_work = True
            team.save()
            while self.presence.wanted:
                await self._turn(session, desk, "" if worker.briefed else brief)

    def notice(self, event: Event) -> None:
        presence = self.presence
        match event:
            case Activity("command", _):
                presence.commands += 1
            case Activity("output", _):
                presence.commands = max(presence.commands - 1, 0)
            case Used() if not self.worker.briefed:
                self.worker.briefed = True
                self.team.save()
        if isinstance(event, Answered | Used) or (isinstance(event, Activity) and event.kind == "command"):
            presence.in_tool = not isinstance(event, Answered)
        if isinstance(event, Prompted | Used) or (isinstance(event, Activity) and event.kind != "retry"):
            presence.hear()

    async def _turn(self, session: LastingSession, desk: Desk, brief: str) -> None:
        presence = self.presence
        presence.wanted, presence.prodded, presence.commands = False, False, 0
        self._read = len(self.worker.inbox)
        prompt = "\n\n".join(filter(None, (brief, self._mail(desk, 0))))
        async with anyio.create_task_group() as helpers:
            helpers.start_soon(self._relay, session, desk)
            helpers.start_soon(self._watch)
            reply = await session.ask(Prompt(text=prompt))
            helpers.cancel_scope.cancel()
        if not presence.prodded:  # or else the turn was cut short, and may not have read its mail
            del self.worker.inbox[: self._read]
            self.job.run.reply = reply
            write_bytes(self.job.folder / REPORT, reply.encode())

    def _mail(self, desk: Desk, start: int) -> str:
        return desk.workspace.localise(briefs.letters(self.worker.inbox[start:]), [self.team.charter.repo])

    async def _relay(self, session: LastingSession, desk: Desk) -> None:
        """Pass mail on while the turn runs."""
        presence, inbox = self.presence, self.worker.inbox
        while not presence.prodded:
            arrived = len(inbox)
            if arrived > self._read and await session.steer(self._mail(desk, self._read)):
                self._read = arrived
                presence.wanted &= len(inbox) > arrived
            if len(inbox) == arrived:
                await presence.mail.wait()
        await session.interrupt()

    async def _watch(self) -> None:
        """Tell the leader of each long silence, once."""
        presence, patience = self.presence, self.job.site.settings.stall_minutes * 60
        while True:
            left = presence.heard_at + patience - time.monotonic()
            if left <= 0 and not presence.silent:
                presence.silent = True
                self.job.batch.announce()
            await anyio.sleep(left if left > 0 else patience)
