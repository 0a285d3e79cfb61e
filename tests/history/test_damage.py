"""Whatever a file holds, the other threads are listed and nothing crashes."""

import json
import os
import shutil
import time
import tracemalloc
from functools import reduce

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.corpus import THREADS
from tests.support.rewinding import PRICES, around, catalog_of, rewound
from tests.support.transcripts import Claude, Codex
from thread_replay.agents.claude.reader import transcripts as claude
from thread_replay.agents.codex.reader import transcripts as codex
from thread_replay.agents.transcripts import lines
from thread_replay.agents.transcripts.lines import MOST_LINE_BYTES
from thread_replay.errors import Refusal
from thread_replay.history.pricing import cost_of
from thread_replay.rewind.tasks import rewind

ODD = [
    *(None, True, -1, 10**30, 1e308, 0.5, "", "\0", "\ud800", "-x", "..", "/", "~", "a\nb", "x" * 5_000, [], {}, [[]]),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z", {"type": "text", "text": 1}, "/\0/", "/" + "x" * 300),
]
MUTATIONS = st.lists(
    st.tuples(st.integers(0, 9999), st.integers(0, 9999), st.sampled_from([*ODD, ...])), min_size=1, max_size=30
)
FUZZED = [
    "claude-interactive",
    "claude-dirty-start",
    "codex-legacy-fork",
    "codex-three-commits",
    "imported-claude-person-commits",
]


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def mutate(path, original, mutations):
    """Replace values anywhere in the rows. `...` takes the same field of another row, to make cycles and repeats."""
    rows = [json.loads(line) for line in original.splitlines()]
    places = [list(slots(row)) for row in rows]
    for row, slot, value in mutations:
        holder, key = places[row % len(rows)][slot % len(places[row % len(rows)])]
        donors = (
            [
                other[name]
                for each in places
                for other, name in each
                if name in (key, "uuid") and isinstance(other[name], str)
            ]
            if value is ...
            else []
        )
        holder[key] = (donors or [""])[slot % max(len(donors), 1)] if value is ... else value
    path.write_text("\n".join(map(json.dumps, rows)))


def transcript_of(scratch, name):
    path = scratch.home / f".{THREADS[name]['file']}"
    return path, path.read_text(), claude if name.startswith("claude") else codex


@pytest.mark.parametrize("name", FUZZED)
def test_mutated_rows_are_read_alike_in_brief_and_in_detail(sample, name):
    path, original, reader = transcript_of(sample, name)

    @settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "40")))
    @given(MUTATIONS)
    def check(mutations):
        mutate(path, original, mutations)
        brief, full = (
            [
                ([turn.prompt for turn in each.turns], cost_of(each, PRICES))
                for each in reader.read([path], [], details=details)
            ]
            for details in (False, True)
        )
        assert brief == full
        assert all(0 <= (cost.usd or 0) < 1e12 for _, cost in full)

    check()


@pytest.mark.parametrize("name", FUZZED[1:4])
def test_mutated_threads_become_tasks_that_can_be_stored(sample, name):
    path, original, reader = transcript_of(sample, name)
    surroundings = around(sample)

    @settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "10")))
    @given(MUTATIONS)
    def check(mutations):
        mutate(path, original, mutations)
        for thread in reader.read([path], [], details=True):
            for found in rewind(thread, surroundings) if thread.turns else ():
                assert found.task.baseline or found.task.readiness == "blocked"
                assert type(found.task).model_validate_json(found.task.model_dump_json()) == found.task

    check()


def compressed(*pieces):
    return b"".join(map(zstandard.compress, pieces))


@pytest.mark.parametrize(
    ("suffix", "spoil", "words", "turns"),
    [
        ("", lambda one, two: one + b"[" * 200_000 + b"\n" + two, "line 7", 2),
        (
            "",
            lambda one, two: one + b'{"ordinal": 1' + b"0" * 9_000 + b', "type": 1}\n\xff\xfe\n' + two,
            "skipped 2",
            2,
        ),
        ("", lambda one, two: one + b"?\n" * 20_000 + two, "limit of 10,000 unreadable lines", 1),
        (".zst", lambda one, two: compressed(one, b"{}\n" * 10**6, two), "limit of 50,", 1),
        (".zst", lambda one, two: compressed(one, b"x" * (MOST_LINE_BYTES + 9), b"\n", two), "oversized", 2),
        (".zst", lambda one, two: compressed(one) + compressed(b"x" * 2**24) * 6_400, " MiB.", 1),
        (
            ".zst",
            lambda one, two: compressed(one, b'{"type": "\\ud800"}\n' * 10**6, two),
            "limit of 10,000 unreadable lines",
            1,
        ),
        (".zst", lambda one, two: compressed(one) + b"not zstd", "could not be read", None),
    ],
    ids=["deep", "huge number", "no transcript", "many lines", "long line", "bomb", "many repairs", "corrupt"],
)
def test_a_file_beyond_the_limits_is_reported_and_hides_nothing_else(home, suffix, spoil, words, turns):
    other = Claude(home).prompt("Fine.").reply().save()
    thread = Codex(home).prompt("One.").reply().prompt("Two.").reply()
    thread.save()
    rows = thread.path.read_bytes().splitlines(keepends=True)
    thread.path.unlink()
    thread.path.with_name(thread.path.name + suffix).write_bytes(spoil(b"".join(rows[:6]), b"".join(rows[6:])))
    catalog = catalog_of(home)
    listed = {entry.id: entry.turns for entry in catalog.entries()}
    assert listed[other] == 1 and (turns is None or listed[thread.id] == turns)
    assert words in " ".join(catalog.problems())


@pytest.mark.parametrize("agent", [Claude, Codex])
def test_a_thread_that_would_fill_the_memory_is_cut_and_unfit(sample, agent, monkeypatch):
    monkeypatch.setattr(lines, "MOST_HELD_BYTES", 2**20)
    thread = agent(sample)
    thread.clock.seconds = int(time.time())
    for _ in range(40):
        thread.prompt("Explain this. " * 10_000).reply()
    found = rewound(sample, thread.save())
    assert len(found.task.prompts) < 40 and not found.task.fit_for_verdict
    assert catalog_of(sample).thread(thread.id).is_cut


@pytest.mark.parametrize("agent", [Claude, Codex])
def test_reading_a_thread_holds_far_less_than_its_file(home, agent):
    thread = agent(home).prompt("Go.")
    for number in range(300):
        thread.bash("make", lambda _, number=number: f"Line {number} of the log.\n" * 5_000)
    thread.save()
    reader = claude if agent is Claude else codex
    tracemalloc.start()
    [found] = reader.read([thread.path], [], details=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < thread.path.stat().st_size / 4
    assert found.actions[7].output == "Line 7 of the log.\n" * 5_000


def test_deeply_nested_progress_rows_pipes_and_folders(home):
    thread = Claude(home).prompt("Fine.").reply()
    thread.row(
        "progress", data=reduce(lambda inner, _: {"message": {"type": "progress", "data": inner}}, range(200), {})
    )
    thread.save()
    os.mkfifo(thread.path.with_name("pipe.jsonl"))
    thread.path.with_name("folder.jsonl").mkdir()
    assert [entry.id for entry in catalog_of(home).entries()] == [thread.id]


def test_the_catalog_follows_the_files_and_outlives_a_corrupt_cache(home):
    thread = Claude(home).prompt("One.").reply()
    thread.save()
    catalog = catalog_of(home)
    thread.prompt("Two.").reply().save()
    catalog.refresh(PRICES)
    assert [entry.turns for entry in catalog.entries()] == [2]
    next((home.state / "cache").glob("catalog-*")).write_bytes(b"\xc1")
    assert catalog_of(home).entries() == catalog.entries()
    shutil.rmtree(home.claude_home)
    with pytest.raises(Refusal, match="can no longer be read"):
        catalog.thread(thread.id)
