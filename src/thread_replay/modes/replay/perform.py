"""The life of a replay."""

from dataclasses import replace

from thread_replay.engine.job import Job
from thread_replay.records.tasks import Exchange, Prompt


async def perform(job: Job) -> None:
    task = job.task
    async with job.workspace() as workspace:

        def here(text: str) -> str:
            return workspace.localise(text, filter(None, [task.repo, *task.former_roots]))

        context = [Exchange(prompt=here(each.prompt), reply=here(each.reply)) for each in task.context]
        assignment = replace(job.assignment(await job.seal(workspace)), context=context)
        async with job.agent(assignment) as session:
            for prompt in task.prompts:
                job.run.reply = await session.ask(Prompt(text=here(prompt.text), images=prompt.images))
