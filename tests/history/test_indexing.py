import psutil

from tests.support.world import until
from thread_replay.costs.prices import PriceBook
from thread_replay.history.catalog import Catalog
from thread_replay.history.families import families_of, files_in, ties_of
from thread_replay.history.indexing import helper, index
from thread_replay.records.usage import Price


def test_a_helper_process_reads_the_same_at_the_same_prices_and_then_is_gone(sample):
    families = families_of({file: ties_of(file) for file in files_in(sample.claude_home, sample.codex_home)})
    prices = PriceBook({"gpt-5.6-sol": Price(input=123, output=456)})
    children, here, there = set(psutil.Process().children()), {}, {}

    index(families, prices, here)
    with helper(families, prices, there):
        until(lambda: len(there) == len(families))

    assert here and there == here
    assert set(psutil.Process().children()) <= children


def test_the_catalog_notices_files_that_come_and_go(sample):
    catalog, prices = Catalog(sample.claude_home, sample.codex_home, sample.state), PriceBook({})

    def sources():
        catalog.refresh(prices)
        return {entry.source for entry in catalog.entries()}

    assert sources() == sources() == {"claude", "codex"}
    (sample.claude_home / "projects").rename(sample.home / "away")
    assert "claude" not in sources()
    (sample.home / "away").rename(sample.claude_home / "projects")
    assert "claude" in sources()
