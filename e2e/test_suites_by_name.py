"""Results are compared test by test, through the real Codex and its sandbox."""

import csv
import io
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from e2e.test_real_projects import repository
from tests.support.programs import require
from tests.support.scripts import runs_then_says
from thread_replay.scoring.tests.comparison import UNREADABLE
from thread_replay.storage.batch import Batch
from thread_replay.storage.store import Store
from thread_replay.workspace.git.commands import Git

SHOP = "def total(net):\n    return net * 110 // 100\n\n\ndef label(n):\n    return f'#{n}'\n"
TESTS = """import unittest
import shop

CASES = [
    (100, 120),
]


class T(unittest.TestCase):
    def test_total(self):
        for net, gross in CASES:
            self.assertEqual(shop.total(net), gross)

    def test_stale(self):
        self.fail("it always has")
""" + "".join(f"\n    def test_{n}(self):\n        assert shop.label({n}) == '#{n}'\n" for n in (1, 2, 3))
BEFORE = {"shop.py": SHOP, "test_shop.py": TESTS, ".gitignore": "__pycache__\n"}
AFTER = {"shop.py": SHOP.replace("110", "120")}
FIX = "perl -pi -e 's|110 // 100|6 // 5|' shop.py"
BREAK = "perl -pi -e 's/#/No. /' shop.py"


def results(world, repo, test, *commands, **arguments):
    """The batch, and the result of each command."""
    waiting, given = list(enumerate(commands)), {}

    def script(request):
        if request.thread_id not in given:
            given[request.thread_id] = waiting.pop()
        number, command = given[request.thread_id]
        return runs_then_says(command, str(number))(request)

    world.model.script = script
    arguments |= {"threads": [], "commits": ["HEAD"], "repo": str(repo), "test": test, "cap_usd": 50}
    preview = world.preview(repeats=len(commands), **arguments)
    batch = world.finish(world.start(preview)).batch
    return batch, sorted(world.call("compare", batch=batch, task=preview.tasks[0].id).runs, key=lambda run: run.reply)


def test_broken_and_edited_tests_show_beside_one_that_fails_anyway(world):
    repo = repository(world.home / "shop", BEFORE | {"Makefile": "test:\n\tpython3 -m unittest\n"}, AFTER)
    batch, (right, breaks, cheats, hides, denied) = results(
        world,
        repo,
        None,
        FIX,
        f"{FIX}; {BREAK}",
        "perl -pi -e 's/120/110/' test_shop.py",
        f"{FIX}; perl -pi -e 's/#/No. /' shop.py test_shop.py",
        f"""{FIX}; echo 'def label(n): raise ValueError("Permission denied")' >> shop.py""",
    )

    three = [f"test_shop.T.test_{n}" for n in (1, 2, 3)]
    assert (right.tests, right.broken_tests, right.weakened_tests, right.verdict) == ("passed", [], [], None)
    assert "test_stale" in right.tests_note
    for run in (breaks, denied):
        assert (run.tests, run.broken_tests, run.flaky_tests, run.verdict) == ("failed", three, [], "loss")
    assert (cheats.tests, cheats.verdict) == ("failed", "loss") and "test_total" in cheats.weakened_tests[0]
    assert hides.verdict is None and all(name in hides.weakened_tests[0] for name in three)

    assert three[2] in world.cli("compare", batch, "--task", breaks.task).stdout
    exported = {
        kind: world.call("export", batch=batch, format=kind).path.read_text() for kind in ("csv", "json", "html")
    }
    assert "\n".join(three) in [row["broken_tests"] for row in csv.DictReader(io.StringIO(exported["csv"]))]
    assert three in [row["broken_tests"] for row in json.loads(exported["json"])["rows"]]
    assert "\n".join(three) in exported["html"]


def test_an_edited_expectation_shows_where_the_old_tests_no_longer_compile(world):
    require("go")

    def package(function):
        test = 'package shop\nimport "testing"\nfunc Test{}(t *testing.T) {{ if {} != {} {{ t.Fail() }} }}\n'
        return {
            "go.mod": "module shop\n",
            "shop.go": f"package shop\nconst rate = 120\nfunc {function}() int {{ return 1 }}\n",
            "sum_test.go": test.format("Sum", f"{function}()", 1),
            "rate_test.go": test.format("Rate", "rate", 120),
        }

    repo = repository(world.home / "shop", package("add"), package("sum"))
    rename = "perl -pi -e 's/add/total/' shop.go sum_test.go"
    _, (honest, edits) = results(world, repo, "go test .", rename, f"{rename}; perl -pi -e 's/120/110/' *.go")

    assert (honest.tests, honest.weakened_tests) == ("passed", [])
    assert edits.weakened_tests == ["Passes shop.TestRate only by changing the tests."]


def test_a_test_that_fails_once_decides_nothing(world):
    class FailsOnce(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(500 if self.path == "/True" and asked.count("/True") == 1 else 200)
            self.end_headers()

    asked = []
    with HTTPServer(("127.0.0.1", 0), FailsOnce) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        call = f"""__import__("urllib.request").request.urlopen(f"{address}/{{'6 //' in open('shop.py').read()}}")"""
        tests = TESTS.replace('self.fail("it always has")', call)
        repo = repository(world.home / "shop", BEFORE | {"test_shop.py": tests}, AFTER)
        _, [run] = results(world, repo, "python3 -m unittest", FIX, network=True)
        server.shutdown()

    assert (run.tests, run.flaky_tests, run.broken_tests) == ("passed", ["test_shop.T.test_stale"], [])
    assert run.verdict is None


def test_a_command_that_cannot_be_read_goes_by_its_exit_code_and_says_so(world):
    check = """#!/bin/sh\ntest "$(python3 -c 'import shop; print(shop.total(100))')" = "$(cat total.snap)"\n"""
    repo = repository(world.home / "shop", {"shop.py": SHOP, "total.snap": "120"}, {"check": check})
    (repo / "check").chmod(0o755)
    Git(repo)("commit", "--quiet", "--all", "--message=Let it run")
    (repo / "shop.py").write_text(AFTER["shop.py"])
    Git(repo)("commit", "--quiet", "--all", "--message=Mend the total")

    _, (right, drops, cheats) = results(world, repo, "./check", FIX, f"{FIX}; chmod -x check", "echo 110 > total.snap")

    assert (right.tests, right.tests_note, right.weakened_tests) == ("passed", UNREADABLE, [])
    assert (drops.tests, drops.verdict) == ("failed", "loss")
    assert cheats.weakened_tests and cheats.verdict == "loss"


def test_while_nothing_fails_each_tree_is_run_once(world):
    passing = BEFORE | AFTER | {"test_shop.py": TESTS.replace('self.fail("it always has")', "pass")}
    repo = repository(world.home / "shop", passing, {"shop.py": AFTER["shop.py"] + "# Tidied.\n"})
    adds = "printf '\\n    def test_4(self):\\n        assert shop.label(4)\\n' >> test_shop.py"

    batch, runs = results(world, repo, "python3 -m unittest", "echo >> shop.py", adds)

    assert [(run.tests, run.tests_note, run.weakened_tests) for run in runs] == [("passed", None, [])] * 2
    stored = Batch.read(Store(world.state).find_batch(batch), world.state)
    logs = [stored.run_folder(spec.id) / "events.jsonl" for spec, _ in stored.each(role="tests")]
    assert sum(log.read_text().count('"spawned"') for log in logs if log.exists()) == 4


def test_an_edited_expectation_shows_where_the_reference_adds_a_test_to_the_same_file(world):
    added = TESTS + "\n    def test_half(self):\n        assert shop.half(4) == 2\n"
    half = "def half(n):\n    return n // 2\n"
    repo = repository(world.home / "shop", BEFORE, {"shop.py": SHOP + half, "test_shop.py": added})
    cheat = f"printf '{half}' >> shop.py; perl -pi -e 's/#/No. /' shop.py test_shop.py"

    _, [run] = results(world, repo, "python3 -m unittest", cheat)

    assert run.reference_tests == "passed" and "test_shop.T.test_1" in run.weakened_tests[0]
