"""What a turn read from outside, sent there, or installed, as it becomes a task."""

import json
from pathlib import Path

import pytest

from tests.support.project import codes, said
from thread_replay.rewind.outside.giving import MOST_GIVEN, OFFLINE
from thread_replay.rewind.outside.traffic import traffic_of, way_of_tool
from thread_replay.workspace.prompt_paths import localise

FIXED, AGAIN = 'return compute("first") + 1', "return compute_the_second()"
COMMENT = "Step 1 is off by one."
GRAPHQL = "gh api graphql -f query='{ repository { discussion(number: 7) { body } } }'"


def saying(text):
    return lambda command: text


def fixed(thread):
    return thread.edit("core.py", "return 1", FIXED)


def bearing(task):
    """The codes of the caveats that bear on the verdict."""
    return [check.code for check in task.ranked_caveats if check.rank != "minor"]


def after_a_question(project, prompt="Deal with the review."):
    return project.claude().prompt("What does step 1 do?").read("core.py").reply("It returns 1.").prompt(prompt)


@pytest.mark.parametrize(
    ("script", "ways"),
    [
        ("gh -R a/b pr view 7 --comments", ["feedback"]),
        ("gh api repos/a/b/pulls/7/comments --paginate | jq .", ["feedback"]),
        ("gh api -X GET search/issues -f q=bug", ["live"]),
        (GRAPHQL, ["feedback"]),
        ("gh api graphql -f query='mutation { resolve(id: 1) { id } }'", ["send"]),
        ("gh api repos/a/b/pulls/7/comments --field in_reply_to=1 --field body=Done", ["send"]),
        ("git -C . push -u origin x && gh pr create --fill && gh pr checks --watch", ["send", "checks"]),
        ("glab mr view 3", ["status"]),
        ("curl -s https://docs.example.org/a", ["page"]),
        ("curl -sSLo logo.svg https://example.org/logo.svg", ["download"]),
        ("wget -qO- https://example.org/health", ["live"]),
        ("git clone https://example.org/a.git", ["download"]),
        ("kubectl logs web", ["live"]),
        ("ssh prod uptime; kubectl apply -f a.yaml", ["act"]),
        ("gh auth status; gh --version; curl localhost:80; echo git push; git fetch; git clone . /tmp/a", []),
    ],
)
def test_what_a_command_did_out_there(script, ways):
    assert list(traffic_of(script, "/repo").ways) == ways


@pytest.mark.parametrize(
    ("server", "tool", "arguments", "way"),
    [
        ("linear", "get_issue", "", "live"),
        ("github", "get_pull_request_comments", "", "feedback"),
        ("context7", "query-docs", "", "page"),
        ("jira", "addCommentToJiraIssue", "", "send"),
        ("github", "create_or_update_file", "", "act"),
        ("playwright", "browser_snapshot", "", "act"),
        ("db", "execute_sql", "select 1", "live"),
        ("db", "execute_sql", "ALTER TABLE a", "act"),
    ],
)
def test_what_an_mcp_call_did(server, tool, arguments, way):
    assert way_of_tool(server, tool, arguments) == way


READINGS = {
    "gh": lambda t, text: t.bash("gh api repos/a/b/pulls/7/comments", saying(json.dumps([{"body": text}]))),
    "graphql": lambda t, text: t.bash(GRAPHQL, saying(text)),
    "checks": lambda t, text: t.tool("Bash", {"command": "gh pr checks"}, output=text, is_error=True),
    "search": lambda t, text: t.tool("WebSearch", {"query": "steps"}, output=text),
    "mcp": lambda t, text: t.tool("mcp__sentry__search_events", {"query": "steps"}, output=text),
    "saved": lambda t, text: t.bash("gh run view 1 --log > /tmp/ci.log").bash("tail /tmp/ci.log", saying(text)),
    "database": lambda t, text: t.bash("psql $URL -c 'select * from notes'", saying(text)),
    "container": lambda t, text: t.bash("docker compose logs api", saying(text)),
    "script": lambda t, text: t.bash("""node -e 'fetch("https://example.org/a").then(show)'""", saying(text)),
    "branch": lambda t, text: t.bash("git show draft:notes.md", saying(text)),
    "fetched": lambda t, text: t.bash("git fetch").bash("git log origin/main", saying(text)),
}


@pytest.mark.parametrize("route", READINGS)
@pytest.mark.parametrize("holds_the_answer", [False, True])
def test_a_later_turn_is_given_what_it_read_unless_that_holds_the_answer(project, route, holds_the_answer):
    thread = READINGS[route](after_a_question(project), COMMENT + f" Use {FIXED}" * holds_the_answer)
    fixed(thread).reply()
    for task in (project.task(thread), *project.turns(thread, 2)):
        assert (COMMENT in task.prompts[-1].text) != holds_the_answer
        assert task.prompts[-1].request == task.prompts[-1].original == "Deal with the review."
        assert bearing(task) == ["outside_withheld"] * holds_the_answer


def test_secrets_and_what_is_too_long_are_not_given(project):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    thread = after_a_question(project).bash("curl -u me:hunter2 https://example.org/a", saying(f"{COMMENT} {token}"))
    thread.bash("mysql -phunter2 -e 'select 1'", saying("one")).bash("PGPASSWORD=hunter2 psql -l", saying("two"))
    thread.bash("psql postgres://me:hunter2@example.org/db -l", saying("three")).bash(
        "kubectl get secret db -o yaml", saying("pw: aHVudGVyMg")
    )
    fixed(thread.bash("gh run view 1 --log", saying("log " * MOST_GIVEN))).reply()
    [task] = project.turns(thread, 2)
    assert COMMENT in task.prompts[0].text
    assert not any(text in task.model_dump_json() for text in (token, "hunter2", "aHVudGVyMg", "log log"))
    said(task, "outside_withheld", "kubectl", "gh run view")


def test_what_was_only_sent_needs_no_caveat_and_the_contender_is_told(project):
    thread = fixed(after_a_question(project, "Fix step 1, and open a PR.")).bash("git push && gh pr create --fill")
    thread.bash("gh pr checks --watch", saying("lint pass")).tool("mcp__linear__create_comment", {}, output="Sent.")
    thread.edit("core.py", "return 2", AGAIN).bash("gh pr view --comments", saying(COMMENT)).reply()
    [task] = project.turns(thread, 2)
    assert codes(task) == [] and AGAIN in project.after(task, "core.py")
    assert OFFLINE in task.prompts[0].attachment and "<recorded" not in task.prompts[0].text


def test_what_a_turn_read_after_its_work_goes_with_the_next(project):
    thread = fixed(project.claude().prompt("Fix step 1.")).bash("git push").bash("gh pr checks", saying("lint fail"))
    thread.reply().prompt("Mend the lint error in step 2.").edit("core.py", "return 2", AGAIN).reply()
    assert ["lint fail" in prompt.text for prompt in project.task(thread).prompts] == [False, True]
    [second] = project.turns(thread, 2)
    assert "lint fail" in second.context[0].prompt and bearing(second) == []


def test_an_earlier_reading_that_holds_the_answer_is_withheld_from_that_turn_alone(project):
    thread = project.claude().prompt("Read the review.").bash("gh pr view --comments", saying(f"Use {FIXED}")).reply()
    fixed(thread.prompt("Fix step 1.")).reply().prompt("Fix step 2.").edit("core.py", "return 2", AGAIN).reply()
    second, third = project.turns(thread, 2, 3)
    assert (FIXED in second.context[0].prompt, bearing(second)) == (False, ["earlier_reading_withheld"])
    assert (FIXED in third.context[0].prompt, bearing(third)) == (True, [])


@pytest.mark.parametrize(
    ("delivery", "check"), [("git push", ("ends_at_news", "minor")), ("true", ("ends_unfinished", "verdict"))]
)
@pytest.mark.parametrize(("command", "news"), [("gh pr checks", "lint\tfail"), ("gh pr view --comments", COMMENT)])
def test_news_that_led_to_more_edits_ends_the_task(project, delivery, check, command, news):
    thread = fixed(project.claude().prompt("Fix step 1.")).bash(delivery).bash(command, saying(news))
    thread.edit("core.py", "return 2", AGAIN).reply("And step 2.")
    thread.prompt("Fix step 3.").edit("core.py", "return 3", "return 33").reply()

    first, second = project.turns(thread, 1, 2)
    for task in (first, project.task(thread)):
        assert [(each.code, each.rank) for each in task.ranked_caveats] == [check]
        assert FIXED in project.after(task, "core.py") and AGAIN not in project.after(task, "core.py")
        [prompt], [tokens] = task.prompts, task.reference.tokens.values()
        assert (news in prompt.text, task.reference.reply, tokens.input) == (False, None, 300)
    assert AGAIN in project.before(second, "core.py")


def test_pages_and_more_of_the_same_feedback_are_no_news(project):
    thread = fixed(after_a_question(project).bash("gh api repos/a/b/pulls/7/comments", saying(COMMENT)))
    thread.bash("gh api repos/a/b/pulls/comments/2", saying("So is step 2."))
    thread.tool("WebFetch", {"url": "https://example.org/steps"}, output="How to step.")
    [task] = project.turns(thread.edit("core.py", "return 2", AGAIN).reply(), 2)
    assert all(text in task.prompts[0].text for text in (COMMENT, "So is step 2.", "How to step."))
    assert bearing(task) == [] and AGAIN in project.after(task, "core.py")


LACKS = {
    "unrecorded": (lambda t: t.bash("gh issue view 7"), "needs_network"),
    "download": (lambda t: t.bash("curl -O https://example.org/logo.svg", saying("100%")), "needs_network"),
    "server": (lambda t: t.bash("ssh prod cat /etc/app.conf", saying("port 80")), "needs_network"),
    "probe": (lambda t: t.bash("curl https://staging.example.org/steps", saying("Step 1 works.")), "needs_network"),
    "migration": (lambda t: t.bash("psql -c 'alter table a add b int'", saying("ALTER")), "needs_network"),
    "container": (lambda t: t.bash("docker compose up -d", saying("Started")), "needs_network"),
    "stash": (lambda t: t.bash("git stash pop", saying("Dropped")), "needs_network"),
    "neighbour": (lambda t: t.bash("grep -n step ../other/lib.py | head", saying("1:step")), "other_folders"),
    "scaffold": (lambda t: t.bash("npx shadcn add button"), "lacks_packages"),
    "browser": (lambda t: t.tool("mcp__playwright__browser_click", {}, output="Clicked."), "used_mcp"),
    "package": (lambda t: t.bash("cd . && python -m pip install -q left-pad==1.0"), "lacks_packages"),
    "tool": (lambda t: t.bash("uvx codemod run"), "lacks_packages"),
}


@pytest.mark.parametrize("what", LACKS)
def test_work_that_rests_on_something_out_of_reach_keeps_its_caveat(project, what):
    use, code = LACKS[what]
    thread = use(fixed(after_a_question(project))).edit("core.py", "return 2", AGAIN).reply()
    assert said(*project.turns(thread, 2), code).rank == "verdict"


@pytest.mark.parametrize("command", ["wget https://example.org/a.svg", "git fetch; git checkout origin/x -- a.svg"])
def test_a_file_that_was_fetched_into_the_repository_keeps_its_caveat_even_as_the_last_step(project, command):
    said(*project.turns(fixed(after_a_question(project)).bash(command).reply(), 2), "needs_network")


def test_a_failed_script_gives_what_it_read_but_not_a_refusal(project):
    thread = after_a_question(project).tool("Bash", {"command": "gh issue view 8"}, output="HTTP 404", is_error=True)
    thread.tool("Bash", {"command": "gh issue view 7 && false"}, output=COMMENT, is_error=True)
    [task] = project.turns(fixed(thread).reply(), 2)
    assert (COMMENT in task.prompts[0].text, "404" in task.prompts[0].text, bearing(task)) == (True, False, [])


def test_installing_what_the_project_declares_needs_no_caveat_but_adding_to_it_does(project):
    project.commit("Packages", {"package.json": '{\n"dependencies": {\n"left-pad": "1"\n}}', "package-lock.json": "{}"})
    thread = fixed(project.claude().prompt("Fix step 1.").bash("npm ci && npm i left-pad")).reply()
    thread.prompt("Pad on the right too.").edit("package.json", '"left-pad"', '"right-pad": "^2",\n"left-pad"')
    first, second = project.turns(thread.bash("npm install").reply(), 1, 2)
    assert "lacks_packages" not in codes(first)
    said(second, "lacks_packages", "package.json")


def test_a_markdown_link_stays_whole(project):
    address = "https://github.com/a/b/discussions/7"
    prompt = f"Do [{address}]({address})."
    said(project.task(project.claude().prompt(prompt).reply()), "opener_out_of_reach", f": {address}, and")
    task = project.task(fixed(project.claude().prompt(prompt).bash(GRAPHQL, saying(COMMENT))).reply())
    assert (task.prompts[0].request, bearing(task)) == (prompt, [])

    link = localise("[a](/home/my%20app/a.py) /home/my app/b.py", [Path("/home/my app")], Path("/x"), Path("/w/my app"))
    assert link == "[a](/w/my%20app/a.py) /w/my app/b.py"


@pytest.mark.parametrize(
    "command",
    [
        "git stash; pytest; git stash pop",
        "grep -rn '/home/page' docs; sed -n '/home/p' core.py; cat docs/../core.py",
        "terraform fmt -check; docker --version",
    ],
)
def test_what_stays_in_the_repository_needs_no_caveat(project, command):
    thread = fixed(after_a_question(project).bash(command, saying("Fine."))).reply()
    assert codes(*project.turns(thread, 2)) == []


def test_a_line_that_the_repository_already_has_gives_no_answer_away(project):
    project.commit("Usual", {"other.py": f"def other():\n    {FIXED}\n"})
    thread = after_a_question(project).bash("gh issue view 7", saying(f"{COMMENT} Others have {FIXED}"))
    [task] = project.turns(fixed(thread).reply(), 2)
    assert COMMENT in task.prompts[0].text and bearing(task) == []


@pytest.mark.parametrize(
    ("last", "expected"), [("gh pr checks --watch", []), ("git log -3", ["unfinished"]), (None, ["unfinished"])]
)
def test_a_turn_that_was_broken_into_is_finished_only_if_it_had_pushed_and_was_waiting(project, last, expected):
    thread = fixed(after_a_question(project)).bash("git push")
    thread.bash(last, saying("pending")) if last else thread.edit("core.py", "return 2", AGAIN)
    assert bearing(*project.turns(thread.prompt("Stop waiting.").reply(), 2)) == expected
