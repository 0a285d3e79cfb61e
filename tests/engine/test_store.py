from thread_replay.records.runs import BatchRecord
from thread_replay.storage.store import Store


def test_deleting_a_retry_keeps_the_first_batch_linked_to_the_last(tmp_path):
    store = Store(tmp_path)
    for name, earlier in (("a", None), ("b", "a"), ("c", "b")):
        store.save_batch(
            BatchRecord(
                id=name,
                key=name,
                mode="replay",
                title="",
                cap_usd=1,
                builds_on=earlier and {"batch": earlier, "kind": "retry"},
            )
        )

    store.forget([store.find_batch("b")], [])

    assert store.retry_of("a").id == "c"
