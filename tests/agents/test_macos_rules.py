"""The rules for macOS, judged by a model of how each agent turns its patterns into Seatbelt's regular expressions."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.machine import write
from thread_replay.agents.claude import sandbox as claude_sandbox
from thread_replay.agents.codex import sandbox as codex_sandbox
from thread_replay.workspace.sandbox.complement import everything_but
from thread_replay.workspace.sandbox.view import Rules, View

SLOT = Path("/private/var/tmp/thread-replay-501/0a1b2c3d/0/0/1/open")
BASE, CWD = SLOT.parent.parent / "0/open", SLOT / "work/shop"
SYSTEM = ["/bin", "/usr/bin", "/usr/lib", "/usr/libexec", "/usr/local/bin", "/System/Library", "/private/etc"]
SYSTEM += ["/opt/homebrew", "/Applications", "/Library", "/dev"]
TOOLS = [".nvm", ".pyenv", ".cargo/bin", ".local/bin", ".local/share/uv/python", "Library/Caches/ms-playwright", "sdk"]
TOOLS += ["My Data", ".local/share/claude/versions/2.1.358"]
VIEW = View(
    readable=frozenset([SLOT, BASE, *map(Path, SYSTEM), *(Path("/Users/dev", name) for name in TOOLS)]),
    hidden=frozenset(map(Path, ["/opt/homebrew/var", "/Users/dev/My Data/shop"])),
    links={Path(link): Path() for link in ("/etc", "/var", "/Users/dev/.local/state/fnm/123")},
)
THEIRS = [
    *("/Users/dev/.aws/credentials", "/Users/dev/.netrc", "/Users/dev/new-worktree/a", "/Users/dev/.nvmx/a"),
    *("/Users/dev/.nv", "/Users/dev/.n/a", "/Users/dev/Sites/a", "/Users/dev/s", "/Users/dev/Données/a"),
    *("/Users/dev/.cargo/credentials.toml", "/Users/dev/Library/Mail/a", "/Users/dev/My Data/shop/a"),
    *("/Users/dev2/a", "/Users/Shared/a", "/Volumes/disk/src/.env", "/opt/shop/a", "/usr/local/src/a", "/usr/libe/a"),
    *("/opt/homebrew/var/www/a", "/private/tmp/a", "/private/var/folders/x/y/T/a", "/System/Volumes/Data/data/a"),
    *(f"{SLOT.parents[1]}/2/open/a", f"{SLOT.parents[3]}/9/9/9/open/a", f"{SLOT.parents[4]}/ffffffff/0/0/1/open/a"),
]
_TOKEN = re.compile(r"\[[^]]+]|\*\*|\\.|.")


def regex_of(pattern):
    """As both agents read a pattern. Only Codex knows braces and `[!`, which Claude Code's rules must not have."""
    meaning = {"**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(", ",": "|", "}": ")"}
    return "".join(
        meaning.get(token) or (token.replace("[!", "[^") if len(token) > 1 else re.escape(token))
        for token in _TOKEN.findall(pattern)
    )


def matches(rules, path, flags=0):
    """A path covers all that is in it, and a pattern only what it matches."""
    regexes = (
        regex_of(rule) if re.search(r"[][*?]", rule) else f"{re.escape(rule.rstrip('/'))}(/.*)?" for rule in rules
    )
    return any(re.fullmatch(regex, str(path), flags | re.DOTALL) for regex in regexes)


def codex_opens(path, view=VIEW, flags=0):
    return not matches(codex_sandbox.rules_for(view, "darwin").deny, path, flags)


def claude_opens(path, flags=0):
    """It reopens `read` inside the root, and then denies again what lies inside that."""
    rules = claude_sandbox.rules_for(VIEW, CWD, "darwin")
    assert rules.deny[0] == "/"
    assert not re.search(r"[{]|\[[!^]", "".join(rules.read + rules.deny))
    return matches(rules.read, path, flags) and not matches(rules.deny[1:], path, flags)


@pytest.mark.parametrize("flags", [0, re.IGNORECASE], ids=["case counts", "case is ignored"])
@pytest.mark.parametrize("opens", [codex_opens, claude_opens])
def test_the_view_and_the_way_to_the_slot_are_open_and_nothing_else_is(opens, flags):
    needed = [*VIEW.readable, *(path / "a/b" for path in VIEW.readable), *VIEW.links, *CWD.parents[:-1]]

    assert [path for path in needed if not opens(path, flags=flags)] == []
    assert [path for path in THEIRS if opens(path, flags=flags)] == []


names = st.text("ab.-1 ", min_size=1, max_size=3).filter(lambda name: name.strip("."))
paths = st.lists(names, min_size=1, max_size=3).map(lambda parts: Path("/", *parts))


@given(st.sets(paths, min_size=1, max_size=5), st.lists(paths, min_size=10))
def test_codex_opens_a_path_only_in_the_view_or_on_the_way_to_it(kept, others):
    view = View(frozenset(path for path in kept if kept.isdisjoint(path.parents)))
    near = [Path(f"{path}{end}") for path in kept for end in ("", "a", "-", "/a")]
    for path in (*others, *near, *(step for each in kept for step in each.parents[:-1])):
        expected = any(path.is_relative_to(each) or each.is_relative_to(path) for each in view.readable)
        assert codex_opens(path, view) == expected


def test_names_that_a_pattern_cannot_spell_are_told_apart_by_what_exists(folder):
    shown = [write(folder / name / "a", "") for name in ("Données", "sdk")]
    hidden = [write(folder / name / "a", "") for name in ("Donné", "Donnée [1]", "Documents")]

    view = View(frozenset(path.parent for path in shown))

    assert [path for path in (*shown, *hidden, folder / "later") if codex_opens(path, view)] == shown


@pytest.mark.anyio
async def test_the_real_codex_reads_the_patterns_the_same_way(codex, monkeypatch):
    """Its sandbox for Linux knows them too, though only for files that exist."""
    data, kept = codex.home / "data", ["go/a", "go/b/c", ".a-b c/a", "x/y/a"]
    for name in (*kept, "g", "gox/a", "Gx/a/b", ".a/a", ".a-b/c/d", "x/z", "x/yy/a", "notes"):
        write(data / name, f"<{name}>\n")
    patterns = [rule for rule in everything_but({data / "go", data / ".a-b c", data / "x/y"}) if str(data) in rule]
    codex.settings.readable.append(str(data))
    monkeypatch.setattr(codex_sandbox, "rules_for", lambda view: Rules.of([":minimal", *view.readable], patterns))

    done = await codex_sandbox.run_sealed(codex.caller, codex.seal(), f"grep -rhs . {data}", 60)

    assert sorted(re.findall("<(.*)>", done.output)) == sorted(kept)


def test_the_rules_fit_the_limits_of_macos():
    regexes = [regex_of(rule) for rule in codex_sandbox.rules_for(VIEW, "darwin").deny]

    assert max(map(len, regexes)) < 900
    assert len(regexes) < 100
    assert len(claude_sandbox.rules_for(VIEW, CWD, "darwin").deny) == 1 + len(VIEW.hidden)
