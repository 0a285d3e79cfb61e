"""A comparison says when one agent's runs were made by several of its versions."""

import pytest

from tests.support.batches import Builder


@pytest.mark.parametrize(
    ("versions", "said"),
    [
        (["0.169.0", "0.169.0"], []),
        (["0.169.0", "0.177.3", "0.177.3"], ["codex (1 run on 0.169.0, 2 runs on 0.177.3)"]),
    ],
)
def test_the_versions_of_finished_runs_are_named_where_they_differ(tmp_path, versions, said):
    build = Builder(tmp_path)
    for version in versions:
        build.run(build.task(), "luna", "tie", agent_version=version)
    build.run(build.task(), "luna", state="stopped", agent_version="0.100.0")

    caveats = [each for each in build.compare().recommendation.caveats if "mixes versions" in each]

    assert all(words in caveat for words, caveat in zip(said, caveats, strict=True))
