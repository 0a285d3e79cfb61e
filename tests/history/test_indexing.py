import subprocess
import sys
from datetime import timedelta

import msgspec
import psutil

from tests.support.rewinding import PRICES, catalog_of
from tests.support.transcripts import Claude
from tests.support.world import until
from thread_replay.engine.prices import PriceBook
from thread_replay.history.catalog import Cache, Catalog
from thread_replay.history.families import families_of, files_in, ties_of
from thread_replay.history.indexing import helper, index
from thread_replay.records.base import now
from thread_replay.records.usage import Price


def test_a_helper_process_reads_the_same_at_the_same_prices_and_then_is_gone(sample):
    families = families_of({file: ties_of(file) for file in files_in(catalog_of(sample).homes)})
    prices = PriceBook({"gpt-5.6-sol": Price(input=123, output=456)})
    children, here, there = set(psutil.Process().children()), {}, {}

    index(families, prices, here)
    with helper(families, prices, there):
        until(lambda: len(there) == len(families))

    assert here and there == here
    assert set(psutil.Process().children()) <= children


def test_the_catalog_notices_files_that_come_and_go(sample):
    catalog, prices = Catalog(sample.client().caller.agent_homes, sample.state), PriceBook({})

    def sources():
        catalog.refresh(prices)
        return {entry.source for entry in catalog.entries()}

    assert sources() == sources() == {"claude", "codex"}
    (sample.claude_home / "projects").rename(sample.home / "away")
    assert "claude" not in sources()
    (sample.home / "away").rename(sample.claude_home / "projects")
    assert "claude" in sources()


def test_linked_folders_are_followed_once(home):
    thread = Claude(home).prompt("Go.").reply()
    thread.save()
    project, elsewhere = thread.path.parent, home.home / "elsewhere"
    project.rename(elsewhere)
    for link in (project, project.with_name("renamed"), elsewhere / "loop"):
        link.symlink_to(elsewhere)
    project.with_name("broken").symlink_to("gone")
    assert [(entry.id, entry.turns) for entry in catalog_of(home).entries()] == [(thread.id, 1)]
    assert len(list(files_in({"claude": home.claude_home}))) == 1


def test_a_catalog_from_other_readers_is_read_again(home):
    name = Claude(home).prompt("Go.").reply().save()
    catalog_of(home)
    path = next((home.state / "cache").glob("catalog-*"))
    cache = msgspec.msgpack.decode(path.read_bytes(), type=Cache)
    cache.readings[0][1].entries[0].title = "Stale"
    path.write_bytes(msgspec.msgpack.encode(cache))
    assert catalog_of(home).entries()[0].title == "Stale"

    cache.edition = f"0.1.0 3 {PRICES.edition}"  # as the first release wrote it
    path.write_bytes(msgspec.msgpack.encode(cache))
    assert [(entry.id, entry.title) for entry in catalog_of(home).entries()] == [(name, "Go.")]


def test_a_helper_process_imports_no_runner_and_no_pydantic():
    program = "import sys, thread_replay.history.summaries; print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "thread_replay.agents.codex.reader" in imported
    assert not {"pydantic", "anyio", "git", "thread_replay.agents.registry"} & set(imported)


def test_asking_further_back_than_claude_keeps_transcripts_gets_a_notice(home):
    def codes(days):
        return [notice.code for notice in catalog_of(home).deleted_since(now() - timedelta(days))]

    assert codes(90) == []
    Claude(home).prompt("Go.").reply().save()
    assert (codes(30), codes(90)) == ([], ["transcripts_deleted"])
    (home.claude_home / "settings.json").write_text('{"cleanupPeriodDays": 365}')
    assert (codes(90), codes(400)) == ([], ["transcripts_deleted"])
