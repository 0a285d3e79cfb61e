"""The life of a blind review: one pair, judged in both orders, in two conversations that know nothing of each other."""

from dataclasses import replace

from anyio import to_thread
from pydantic import ValidationError

from thread_replay.agents.base import Session
from thread_replay.engine.conversations import assignment_of, converse
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace, seal_of
from thread_replay.errors import RunFailed
from thread_replay.records.outcomes import known_reference
from thread_replay.records.tasks import Prompt
from thread_replay.scoring.judge.ballots import BALLOT_SHAPE, Ballot, ballot_schema, read_ballot
from thread_replay.scoring.judge.review_prompt import INSTRUCTIONS, Case, Solution, brief
from thread_replay.scoring.judge.sides import Sides, tests_of
from thread_replay.scoring.outputs import BALLOTS_FILE, BLIND_REVIEW, Reviewed, subjects
from thread_replay.scoring.versions import Versions, decided_by_patch
from thread_replay.storage.files import first_problem


async def blind_review(job: Job) -> None:
    """Review one pair, and store its two ballots."""
    runs, planted = subjects(job.batch, job.spec), job.spec.kind != BLIND_REVIEW
    if any(job.batch.runs[run].state != "done" for run in runs):
        job.skip("There is no finished result to review.")
        return
    if not planted and (why := await to_thread.run_sync(_why_not, job, runs)):
        job.skip(why)
        return
    sides = Sides(job.batch, job.task, await Versions.of(job), job.caller.home)
    if not (pair := await to_thread.run_sync(sides.known_pair if planted else sides.real_pair, runs)):
        job.skip("This work has no place for a fault that is certainly one.")
        return
    case, one, other = pair
    first = await _ballot(job, case, one, other)
    second = await _ballot(job, case, other, one)
    job.save_output(BALLOTS_FILE, Reviewed(ballots=(first, second)))


def _why_not(job: Job, runs: list[str]) -> str | None:
    """Why these results are not to be reviewed, if they are not. It reads files."""
    if len(runs) == 1 and not known_reference(job.task):
        return "The run ended early, and the historical result up to there is unknown."
    batch, tested = job.batch, tests_of(job.batch, runs[0])
    broke = bool(tested and tested.reference_broke_tests)
    why = decided_by_patch(job.task, batch.runs[runs[0]], batch.patch_path(runs[0]), reference_broke_tests=broke)
    return why and f"No review is needed: {why}."


async def _ballot(job: Job, case: Case, a: Solution, b: Solution) -> Ballot:
    """Get one ballot, in a new conversation on a read-only copy of the baseline."""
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
    """Ask for a ballot up to twice, and return it or what was wrong. Raising would charge the run as one cut short."""
    evidence = prompt.text
    for _ in range(2):
        try:
            return read_ballot(await session.ask(prompt, ballot_schema()), evidence)
        except ValidationError as error:
            problem = first_problem(error)
            prompt = Prompt(text=f"That is not a valid ballot ({problem}). {BALLOT_SHAPE}")
    return problem
