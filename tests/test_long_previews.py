"""A preview of many threads leads with what matters, in the terminal and in a tool's reply."""

from thread_replay.api.previews import PREVIEW, PlannedRun, Preview
from thread_replay.cli.output import console
from thread_replay.cli.previews import show_details, show_preview
from thread_replay.mcp_server.truncation import shortened
from thread_replay.records.tasks import CaveatGroup


def long_preview():
    """40 threads on three models, with 9 caveats that bear on the verdict and 20 that do not."""
    tasks = [f"{number:036}" for number in range(40)]
    groups = [
        CaveatGroup(
            code=str(n),
            rank="verdict" if n < 9 else "minor",
            message=f"Doubt {n}: {'words ' * 20}",
            remedy="",
            tasks=[task],
        )
        for n, task in enumerate(tasks[:29])
    ]
    row = {"title": "Fix the parser", "repo": None, "commit": None, "readiness": "ready", "caveats": [], "test": None}
    row |= {"setup": "make setup", "included_files": [], "network": False, "thread": None, "turn": None}
    row["fit_for_verdict"] = True
    run = {"label": "", "effort": "low", "estimate_usd": 0.5, "basis": "history"}
    return Preview(
        **dict.fromkeys(("shared", "review_estimate_usd", "concurrency", "run_minutes"), 0),
        **{name: [] for name in ("providers", "rate_bases", "summary", "skipped")},
        **{"key": "k", "title": "40 threads", "already_running": None, "overshoot": "", "understood": {}},
        **{"runs": 120, "estimate_usd": 60, "cap_usd": 120},
        caveats=[group.line for group in groups],
        caveat_groups=groups,
        tasks=[{"id": task, **row} for task in tasks],
        planned=[PlannedRun(task=task, model=model, **run) for task in tasks for model in "abc"],
    )


def printed(show):
    with console.capture() as shown:
        show(long_preview())
    return shown.get()


def test_the_terminal_gives_the_price_first_and_the_rest_on_request():
    short, whole = printed(show_preview), printed(show_details)
    assert short.startswith("120 runs. Estimate $60.00. Cap $120.00.") and len(short.splitlines()) < 25
    assert "make setup" in short and "caveats: 24" in short
    assert (short.count("Doubt"), whole.count("Doubt")) == (5, 29)


def test_a_tools_reply_keeps_all_that_approval_rests_on():
    whole = long_preview()
    whole.overshoot, whole.summary = "The worst case is $130. " * 20, ["A line of the summary. " * 10] * 8
    whole.tasks[-1].network = True

    short = shortened(whole, PREVIEW)

    assert len(short.model_dump_json()) < len(whole.model_dump_json()) / 2
    assert (short.overshoot, short.summary, short.caveat_groups) == (
        whole.overshoot,
        whole.summary,
        whole.caveat_groups,
    )
    assert short.caveats == whole.caveats[:9]
    assert [(task.setup, task.network) for task in short.tasks] == [("make setup", False), ("make setup", True)]


def test_commands_are_shown_for_approval_exactly_as_they_will_run():
    preview = long_preview()
    preview.summary = ["To accept more, set `margin`."]
    preview.tasks[0].setup, preview.tasks[0].test = "make -C `repo`", "tox -e `models`"

    with console.capture() as shown:
        show_preview(preview)

    assert "make -C `repo`" in shown.get() and "tox -e `models`" in shown.get()
    assert "set `--margin`" in shown.get()
