"""Drawing a decision's turns from a history, within the time of a tool call."""

from collections import Counter
from dataclasses import replace

from thread_replay.demo.history import write_history
from thread_replay.demo.scratch import Scratch
from thread_replay.demo.work import CONVERSIONS
from thread_replay.engine.prices import PriceBook
from thread_replay.history.catalog import Catalog
from thread_replay.history.spending import Candidate
from thread_replay.planning.planner import Planner
from thread_replay.replay.decide.draw import ROUND, SECONDS_IN_A_CALL, TaskCounts, draw_tasks, in_seeded_order
from thread_replay.replay.decide.period import find_period
from thread_replay.settings import Settings
from thread_replay.storage.store import Store


def test_a_draw_that_runs_out_of_time_goes_on_in_the_next_preview(tmp_path):
    scratch = Scratch(tmp_path.resolve(), tmp_path / "no-codex")
    write_history(scratch, CONVERSIONS[: 2 * ROUND], "gpt-5.6-sol")
    catalog = Catalog({"codex": scratch.codex_home, "claude": scratch.home / "none"}, scratch.state / "cache")
    planner = Planner(scratch.client().caller, Settings(), PriceBook({}), {}, catalog, Store(scratch.state))
    period, late = find_period(None, "units", planner), replace(planner, began=planner.began - SECONDS_IN_A_CALL)

    def drawn(planner):
        draw = draw_tasks(period, TaskCounts(10, 50, 100), lambda turn: True, [], planner)
        return [each.task.id for each in draw.found], draw.is_cut_short

    first, second = drawn(late), drawn(late)

    assert (len(first[0]), first[1]) == (ROUND, True)
    assert (second[0][:ROUND], len(second[0]), second[1]) == (first[0], 2 * ROUND, False)


def test_every_start_of_the_order_holds_each_thread_in_proportion():
    sizes = {"long": 60, "middling": 30, "short": 10}
    turns = [Candidate(thread, n, None, None, None, None, 1) for thread, size in sizes.items() for n in range(size)]

    order = in_seeded_order(turns)

    assert order == in_seeded_order(turns[::-1]) != turns
    for count in (10, 20, 50):
        assert Counter(turn.thread for turn in order[:count]) == {t: size * count // 100 for t, size in sizes.items()}


def test_a_mended_repository_path_is_not_hidden_by_an_earlier_draw(tmp_path):
    scratch = Scratch(tmp_path.resolve(), tmp_path / "no-codex")
    write_history(scratch, CONVERSIONS[:1], "gpt-5.6-sol")
    gone, moved = scratch.home / "units", scratch.home / "a/b/c/d/elsewhere"
    moved.parent.mkdir(parents=True)
    gone.rename(moved)
    catalog = Catalog({"codex": scratch.codex_home, "claude": scratch.home / "none"}, scratch.state / "cache")
    planner = Planner(scratch.client().caller, Settings(), PriceBook({}), {}, catalog, Store(scratch.state))

    def fit_turns():
        return len(
            draw_tasks(find_period(None, None, planner), TaskCounts(1, 1, 1), lambda turn: True, [], planner).found
        )

    assert fit_turns() == 0
    planner.caller.moved = {str(gone): str(moved)}
    assert fit_turns() == 1
