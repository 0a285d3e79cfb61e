"""A comparison of very many tasks keeps its answer near the screen."""

from thread_replay.api.comparisons import Comparison, TaskSummary
from thread_replay.api.verdicts import ModelTotals
from thread_replay.cli.comparisons import MOST_LISTED, show_comparison


def test_only_the_first_tasks_are_listed_and_the_others_are_counted(capsys):
    task = TaskSummary(id="t:1", title="TITLE", thread="t", turn=1, caveats=["CAVEAT"], fit_for_verdict=True)
    tasks = [task] * 250
    unknown = ("historical_usd", "replay_usd", "at_least", "pass_rate", "cost_ratio", "time_ratio", "task_usd")
    counts = {"planned": 250, "done": 0, "failed": 0, "paired": 0, "excluded": {}, "task_seconds": None}
    model = ModelTotals(model="m", effort="low", control=False, **counts, **dict.fromkeys(unknown))

    show_comparison(Comparison(batch="b", state="complete", models=[model], tasks=tasks, skipped=tasks[:50]))

    printed = capsys.readouterr().out
    assert printed.count("TITLE") == printed.count("CAVEAT") == MOST_LISTED
    assert f"{250 - MOST_LISTED} more" in printed and f"{300 - MOST_LISTED} more" in printed
