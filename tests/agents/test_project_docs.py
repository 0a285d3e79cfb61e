import pytest

pytestmark = pytest.mark.anyio


async def test_long_instructions_arrive_whole_and_without_their_encoding_mark(rig):
    (rig.root / "AGENTS.md").write_text("First rule.\r\n" + "Be kind.\r\n" * 9_000 + "Last rule.", encoding="utf-8-sig")
    rig.play(rig.says("Done."))
    await rig.ask()
    assert "AGENTS.md:\\n\\nFirst rule." in rig.sent()
    assert rig.sent().count("Be kind.") == 9_000
    assert "Last rule." in rig.sent()


async def test_imports_and_rules_arrive_once_and_only_from_the_workspace(rig):
    outside = rig.home / "private.md"
    outside.write_text("UNWANTED outside")
    (rig.root / "link.md").symlink_to(outside)
    files = {
        "CLAUDE.md": "@AGENTS.md",
        "AGENTS.md": f"RULE one: @docs/style.md. Not `@docs/quoted.md`, @.env, @link.md, @{outside} or @{'x' * 300}",
        "docs/style.md": "RULE two\n@../AGENTS.md\n- @deep/more.md\n```\n@quoted.md\n```",
        "docs/deep/more.md": "RULE three",
        "docs/quoted.md": "UNWANTED code",
        ".env": "UNWANTED=secret",
        ".claude/rules/api/errors.md": "RULE four",
    }
    for name, text in files.items():
        (rig.root / name).parent.mkdir(parents=True, exist_ok=True)
        (rig.root / name).write_text(text)
    rig.play(rig.says("Done."))

    await rig.ask()

    assert [rig.sent().count(f"RULE {number}") for number in ("one", "two", "three", "four")] == [1] * 4
    assert "UNWANTED" not in rig.sent()
