"""The price to approve, for every form."""

from contextlib import suppress

from anyio import to_thread

from thread_replay.api.previews import PREVIEW, Preview
from thread_replay.api.rehearsals import Rehearsed
from thread_replay.api.reviews import REVIEW_PREVIEW
from thread_replay.controller.handlers.previews import preview_again
from thread_replay.errors import Refusal
from thread_replay.page.forms import Form
from thread_replay.page.thread_editor import original_prompts, with_setup
from thread_replay.page.visits import View, Visit, frame
from thread_replay.records.tasks import Task
from thread_replay.records.work import task_facts
from thread_replay.replay.rehearsal import REHEARSAL, rehearsals
from thread_replay.replay.sources import TasksRefused
from thread_replay.storage.batch import Batch
from thread_replay.storage.store import Store

REHEARSALS_READ = 5


async def approval(visit: Visit) -> str:
    """A form's preview, or why it was refused. The cap's field is shown either way, as the cap may be why."""
    form, store = getattr(visit.slot.draft, visit.slot.of, Form()), visit.service.store
    try:
        preview = await _preview(visit, again=False)
        if preview and visit.slot.again == (preview.already_running or preview.already_done):
            preview = await _preview(visit, again=True)
    except Refusal as refusal:
        in_the_way = refusal.tasks if isinstance(refusal, TasksRefused) else []
        return visit.render("approval", form=form, preview=None, refusal=refusal, in_the_way=in_the_way)
    if preview is None:
        return visit.render("approval", form=form, preview=None, refusal=None)
    plan = await to_thread.run_sync(store.previewed_plan, preview.key)
    return visit.render(
        "approval",
        form=form,
        preview=preview,
        refusal=None,
        plan=plan,
        reviews=sum(spec.role == "review" for spec in plan.own_runs),
        is_decision=any(spec.role == "rehearsal" for spec in plan.runs),
        rehearsed=await to_thread.run_sync(_rehearsed, plan.tasks, store),
    )


async def planning(visit: Visit) -> str:
    return visit.render("planning", doing=visit.service.planning)


async def _preview(visit: Visit, *, again: bool) -> Preview | None:
    """Preview the form that the slot is about. None while it lacks what a preview needs."""
    draft = visit.slot.draft
    match visit.slot.of:
        case "decide":
            return await visit.call(PREVIEW, again=again, **draft.decide.arguments())
        case "replay" if draft.replay.threads and draft.replay.models:
            overrides = draft.replay.overrides(await original_prompts(visit, draft.replay.threads))
            return await with_setup(visit).call(PREVIEW, again=again, **draft.replay.arguments(), overrides=overrides)
        case "compose" if draft.compose.prompt.strip() and draft.compose.models:
            return await visit.call(PREVIEW, again=again, **draft.compose.arguments())
        case "review" if draft.review.changes.strip() and draft.review.new.strip():
            return await visit.call(REVIEW_PREVIEW, again=again, **draft.review.arguments())
        case "extend" if draft.extend.adds_something:
            return await visit.call(PREVIEW, again=again, extend=visit.slot.batch, **draft.extend.arguments())
        case "retry":
            return await visit.call(PREVIEW, again=again, retry=visit.slot.batch, **draft.retry.arguments())
        case "asked":
            return await preview_again(visit.service, visit.caller, visit.slot.batch or "", again=again)
    return None


def _rehearsed(tasks: list[Task], store: Store) -> list[tuple[str, Rehearsed]]:
    """The latest rehearsal of each task that has not changed since, with its batch. It reads files."""

    def facts(task: Task) -> object:
        return task_facts(task), task.preparation.command, task.test

    wanted, found = {task.id: task for task in tasks}, {}
    for record in [each for each in store.index.batches.values() if each.mode == REHEARSAL][-REHEARSALS_READ:]:
        with suppress(Refusal, OSError):  # it is damaged, or was just deleted
            batch = Batch.read(record, store.folder)
            tried = {spec.task for spec, run in batch.each() if run.state not in ("stopped", "skipped", "interrupted")}
            for result in (each.result for each in rehearsals(batch) if each.result.task in tried & wanted.keys()):
                if facts(batch.tasks[result.task]) == facts(wanted[result.task]):
                    found[result.task] = record.id, result
    return list(found.values())


VIEWS: dict[str, View] = {
    **{name: frame(name) for name in ("approve", "asked", "price")},
    **{view.__name__: view for view in (approval, planning)},
}
