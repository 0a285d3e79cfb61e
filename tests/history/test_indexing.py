import psutil

from tests.support.world import until
from thread_replay.costs.prices import PriceBook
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
