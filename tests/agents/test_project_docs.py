import pytest

pytestmark = pytest.mark.anyio


async def test_long_instructions_arrive_whole_and_without_their_encoding_mark(rig):
    (rig.root / "AGENTS.md").write_text("First rule.\r\n" + "Be kind.\r\n" * 9_000 + "Last rule.", encoding="utf-8-sig")
    rig.play(rig.says("Done."))
    await rig.ask()
    assert "AGENTS.md:\\n\\nFirst rule." in rig.sent()
    assert rig.sent().count("Be kind.") == 9_000
    assert "Last rule." in rig.sent()
