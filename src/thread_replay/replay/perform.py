"""Make one run of a replay batch: a contender's work, a test run, a review or a rehearsal."""

from dataclasses import replace

from anyio import to_thread

from thread_replay.engine.conversations import converse
from thread_replay.engine.job import Job
from thread_replay.engine.workspaces import open_workspace
from thread_replay.errors import RunFailed
from thread_replay.records.tasks import Exchange, Prompt
from thread_replay.replay.follow_ups.conversation import AdaptedTurns, Send
from thread_replay.replay.follow_ups.secrecy import HiddenAnswer
from thread_replay.replay.rehearsal import rehearse_in_batch
from thread_replay.replay.variants.running import assignment_with_variant, prove_variants
from thread_replay.scoring.judge.reviewing import blind_review
from thread_replay.scoring.tests.testing import run_tests
from thread_replay.workspace.git.worktrees import Workspace
from thread_replay.workspace.prompt_paths import localise


async def perform(job: Job) -> None:
    """Make one run, as its role says."""
    if job.spec.model:
        await prove_variants(job)
    by_role = {"work": _replay, "tests": run_tests, "review": blind_review, "rehearsal": rehearse_in_batch}
    await by_role[job.spec.role](job)


async def _replay(job: Job) -> None:
    """Send a task's prompts to its contender in a fresh workspace. Leaving the workspace saves the patch."""
    task = job.task
    async with open_workspace(job) as workspace:

        def here(text: str) -> str:
            return localise(text, task.roots, job.caller.home, workspace.root)

        context = [Exchange(prompt=here(each.prompt), reply=here(each.reply)) for each in task.context]
        assignment = replace(await assignment_with_variant(job, workspace), context=context)
        async with converse(job, assignment) as session:

            async def send(prompt: Prompt) -> str:
                reply = await session.ask(Prompt(text=here(prompt.text), images=prompt.images))
                if job.run.reply is not None:
                    job.run.earlier_replies.append(job.run.reply)
                job.run.reply = reply
                return reply

            failure = await _take_turns(job, workspace, send)
    if failure:
        raise failure


async def _take_turns(job: Job, workspace: Workspace, send: Send) -> RunFailed | None:
    """Send the prompts, as typed or through the simulated user. Returns that user's failure, if there is one."""
    if job.spec.simulator:
        return await AdaptedTurns(job, workspace, send, await to_thread.run_sync(HiddenAnswer.of, job.task)).take()
    for prompt in job.task.prompts:
        await send(prompt)
    return None
