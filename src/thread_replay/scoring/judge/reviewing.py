"""The life of a blind review: one pair, judged in both orders, in two conversations that know nothing of each other."""

from dataclasses import replace
from pathlib import Path

from anyio import to_thread
from pydantic import ValidationError

from thread_replay.agents.protocol import Session
from thread_replay.engine.conversations import assignment_of, converse
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace, seal_of
from thread_replay.errors import RunFailed
from thread_replay.records.tasks import Prompt, Task
from thread_replay.scoring.evidence import BALLOTS_FILE, PLANTED, TESTS_FILE, Reviewed, Suite, SuiteResults, subjects
from thread_replay.scoring.judge.ballots import BALLOT_SHAPE, Ballot, ballot_schema, read_ballot
from thread_replay.scoring.judge.blinding import Blinder
from thread_replay.scoring.judge.planting import spoilt
from thread_replay.scoring.judge.review_prompt import INSTRUCTIONS, Case, Entry, brief
from thread_replay.scoring.judge.settled import Settled, settled
from thread_replay.scoring.tests.suites import ending
from thread_replay.scoring.versions import Versions, known_reference
from thread_replay.storage.batch import Batch
from thread_replay.storage.files import first_problem

SHOWN_OUTPUT = 4_000
NO_REPLIES = "(Replies are not part of this review.)"


async def blind_review(job: Job) -> None:
    if any(job.batch.runs[run].state != "done" for run in subjects(job.batch, job.spec)):
        job.skip("There is no finished result to review.")
        return
    planted = job.spec.kind in PLANTED
    if not planted and len(subjects(job.batch, job.spec)) == 1 and not known_reference(job.task):
        job.skip("The run ended early, and the historical result up to there is unknown.")
        return
    if not planted and (why := await to_thread.run_sync(_settled, job)):
        job.skip(f"No review is needed: {why}.")
        return
    case, one, other = await to_thread.run_sync(_plant if planted else _gather, job, await Versions.of(job))
    first = await _ballot(job, case, one, other)
    second = await _ballot(job, case, other, one)
    job.save_output(BALLOTS_FILE, Reviewed(ballots=(first, second)))


async def _ballot(job: Job, case: Case, a: Entry, b: Entry) -> Ballot:
    async with open_workspace(job, setup=False, capture=False) as workspace:
        text = await to_thread.run_sync(brief, case, a, b, workspace.temporary)
        images = [image for prompt in job.task.prompts for image in prompt.images]
        assignment = assignment_of(job, await seal_of(job, workspace, read_only=True))
        async with converse(job, replace(assignment, instructions=INSTRUCTIONS, project_docs=False)) as session:
            answer = await _ask(session, Prompt(text=text, images=images))
    if isinstance(answer, str):
        raise RunFailed("model", f"The reviewer's ballot was broken twice ({answer}).")
    return answer


async def _ask(session: Session, prompt: Prompt) -> Ballot | str:
    """The ballot, or what was wrong with the second try. Raising here would charge the run as one cut short."""
    for _ in range(2):
        try:
            return read_ballot(await session.ask(prompt, ballot_schema()))
        except ValidationError as error:
            problem = first_problem(error)
            prompt = Prompt(text=f"That is not a valid ballot ({problem}). {BALLOT_SHAPE}")
    return problem


def _tested(job: Job) -> dict[str, SuiteResults]:
    """By result."""
    batch = job.batch
    runs = {subjects(batch, batch.specs[run])[0]: run for run in job.spec.after if batch.specs[run].role == "tests"}
    return {work: found for work, run in runs.items() if (found := batch.output(run, TESTS_FILE, SuiteResults))}


def _settled(job: Job) -> Settled:
    run, broke = subjects(job.batch, job.spec)[0], any(each.reference_broke_tests for each in _tested(job).values())
    return settled(job.task, job.batch.runs[run], job.batch.patch_path(run), reference_broke_tests=broke)


def _plant(job: Job, versions: Versions) -> tuple[Case, Entry, Entry]:
    """The reference or, where there is none, a result, and then its spoilt copy. Tests would give the answer away."""
    batch, blinder = job.batch, blinder_for(job.batch, job.task, job.caller.home)
    if reference := known_reference(job.task):
        patch, reply = reference.patch_path, reference.reply
    else:
        [run] = subjects(batch, job.spec)
        patch, reply = batch.patch_path(run), batch.runs[run].reply
    whole = Entry(versions.diff(versions.patched(patch)), blinder.reply(reply) if reply else NO_REPLIES, _told(None))
    return _case(job.task, blinder, whole.patch, _told(None)), whole, spoilt(whole, job.spec.kind)


def _gather(job: Job, versions: Versions) -> tuple[Case, Entry, Entry]:
    batch, task, blinder = job.batch, job.task, blinder_for(job.batch, job.task, job.caller.home)
    pair = subjects(batch, job.spec)
    tested = _tested(job)
    if len(tested) < len(pair):  # tests on one side only would not be a fair comparison
        tested = {}
    sides: list[tuple[Path | None, str | None, Suite | None]] = [
        (batch.patch_path(run), batch.runs[run].reply, tested[run].result if tested else None) for run in pair
    ]
    replies_shown = True
    if len(pair) == 1 and (reference := known_reference(task)):
        sides.append((reference.patch_path, reference.reply, tested[pair[0]].reference if tested else None))
        replies_shown = bool(reference.reply)  # a commit has none, and that would give its side away
    one, other = (
        Entry(
            versions.diff(versions.patched(patch)),
            blinder.reply(reply or "(It gave no reply.)") if replies_shown else NO_REPLIES,
            blinder.prose(_told(suite)),
        )
        for patch, reply, suite in sides
    )
    before = f"$ {task.test}\n{_told(tested[pair[0]].baseline)}" if tested else _told(None)
    return _case(task, blinder, one.patch + other.patch, before), one, other


def _case(task: Task, blinder: Blinder, patches: bytes, tests_before: str) -> Case:
    code = patches.decode(errors="replace")
    earlier = (f"Asked: {blinder.prose(e.prompt, code)}\nAnswered: {blinder.reply(e.reply)}" for e in task.context)
    request = (f"Message {number}: {prompt.text}" for number, prompt in enumerate(task.prompts, 1))
    return Case("\n\n".join(earlier), blinder.prose("\n\n".join(request), code), blinder.prose(tests_before))


def blinder_for(batch: Batch, task: Task, home: Path) -> Blinder:
    models = {spec.model.name for spec in batch.plan.work if spec.model}
    models |= set(task.reference.tokens if task.reference else ())
    for variant in batch.plan.variants.values():
        models |= {*variant.mcp_servers, *(skill.name for skill in variant.skills)}
    return Blinder(models, task.roots, batch.state_folder, home)


def _told(suite: Suite | None) -> str:
    """Without its note, which is worded differently for the reference."""
    if suite is None:
        return "No tests were run."
    return f"Result: {suite.result or 'unknown'}\n{ending(suite.output, SHOWN_OUTPUT)}"
