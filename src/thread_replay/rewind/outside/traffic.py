"""What a shell command or an MCP call did in the outside world, judged from its text. Nothing here runs a command."""

import posixpath
import re
from dataclasses import dataclass, field, replace
from typing import Literal

from thread_replay.history.shell import Invocation, absolute, invocations
from thread_replay.rewind.events.command_effects import SCRIPT_WRITES, is_inline_script

Way = Literal["feedback", "checks", "status", "live", "page", "send", "download", "act"]
"""Reading: `feedback` is comments and reviews, `checks` is CI, `status` is the rest about a branch or pull request,
`live` is any other service, and `page` is published matter that no work of the agent's changes.

`send` only delivers work or words. `download` brings files. `act` does something out there that the work may rest on.
"""
READS: tuple[Way, ...] = ("feedback", "checks", "live", "status", "page")
"""A command that reads in several ways counts as the first of them."""

_SERVICES = (
    "aws|az|gcloud|gsutil|bq|doctl|kubectl|helm|terraform|tofu|pulumi|docker|docker-compose|podman|fly|flyctl|heroku"
    "|vercel|netlify|wrangler|railway|supabase|firebase|stripe|jira|acli|linear|sentry-cli"
)
_DATABASES = "psql|pg_dump|mysql|mariadb|mongosh|redis-cli|sqlcmd|clickhouse-client"
_MAY_GO_OUT = re.compile(
    r"\b(gh|glab|curl|wget|https?|ssh|scp|rsync|push|fetch|pull|clone|ls-remote|view|info|search|publish"
    rf"|{_SERVICES}|{_DATABASES})\b"
)
_LOOKS = re.compile(r"(view|list|ls|ps|get|show|describe|logs?|status|diff|plan|search|inspect|tail|info|whoami)(-|$)")
_STAYS_HOME = frozenset({"build", "dev", "fmt", "kustomize", "lint", "template", "types", "validate", "version"})
_SCRIPT_FETCHES = re.compile(r"""\b(requests\.\w+|httpx\.\w+|urlopen|Request|fetch)\(\s*f?["'`](https?://[^"'`]+)""")
_FEEDBACK = re.compile(r"comment|review(?!Decision|er|Request)|discussion|\bnotes\b", re.IGNORECASE)
_CHECKS = re.compile(r"\b(checks?|run|ci|actions|jobs?|pipelines?|statuses|workflow.runs?)\b|statusCheck")
_BRANCHES = re.compile(r"\b(prs?|mr|pulls?|merge.requests?|repo|branches|commits|compare|workflow)\b|pullRequest")
_FORGE_ADDRESS = re.compile(r"/(issues|pulls?|merge_requests|discussions|actions/runs)\b|//api\.")
_LOOPBACK = re.compile(r"(^|//|@)(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1])\b")
_OPTIONS_WITH_A_VALUE = ("-R", "--repo", "-C", "-c", "--hostname")

_CHANGES = frozenset(
    """add apply approve assign cancel click close comment create delete deploy drop edit eval evaluate exec execute
    fill insert merge move navigate post press publish push put remove rename replace reply restart run save send set
    start stop submit transition type update upload write""".split()  # noqa: SIM905
)
_ASKS = frozenset("describe fetch find get list lookup query read retrieve search show view".split())  # noqa: SIM905
_MESSAGES = re.compile(r"\b(issue|comment|pull request|pr|merge request|message|review|ticket|thread|label|reply)s?\b")
_CHANGES_DATA = re.compile(r"(?i)\b(insert|update|delete|alter|create|drop|truncate|grant)\b")


@dataclass
class Traffic:
    """What one command did out there."""

    ways: dict[Way, str] = field(default_factory=dict)
    """Each way, with the name of a program that went it."""
    saved: list[str] = field(default_factory=list)
    """The files and folders that it put things from outside into."""
    fetches: bool = False
    """It updated git's copies of remote branches."""


def traffic_of(script: str, cwd: str) -> Traffic:
    """What a shell script did out there."""
    traffic = Traffic()
    calls = invocations(script, cwd) if _MAY_GO_OUT.search(script) else []
    for call in (call for call in calls if call.words):
        program, names = posixpath.basename(call.words[0]), _names(call.words[1:])
        traffic.fetches |= program == "git" and names[:1] in (["fetch"], ["pull"])
        if way := _way_of(program, names, call):
            traffic.ways.setdefault(way, " ".join([program, *names[: program == "git"]]))
            traffic.saved += _targets(program, names, call) if way == "download" else []
    if any(way in traffic.ways for way in READS):  # the reading may be piped through other programs on its way
        traffic.saved += [path for call in calls for path in call.outputs if not path.startswith("/dev/")]
    return traffic


def way_of_tool(server: str, tool: str, arguments: str) -> Way:
    """What an MCP call did, going by the words of its name."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool).lower())
    name, verb = " ".join(words), next((word for word in words if word in _ASKS | _CHANGES), None)
    if re.search("browser|playwright|puppeteer|devtools|chrome", f"{server} {name}".lower()):
        return "act"
    if "sql" in words or words[-1:] == ["query"]:
        return "act" if _CHANGES_DATA.search(arguments) else "live"
    if verb in _CHANGES:
        return "send" if _MESSAGES.search(name) else "act"
    if re.search(r"\b(docs?|documentation|library|wiki|web)\b", name):
        return "page"
    return _way_of_reading(name.replace("pull request", "pr"))


def way_of_page(address: str) -> Way:
    """What fetching a page or searching the web was."""
    return _way_of_reading(address) if _FORGE_ADDRESS.search(address) else "page"


def _names(arguments: list[str]) -> list[str]:
    """The arguments that are no options."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for before, word in pairs if not word.startswith("-") and before not in _OPTIONS_WITH_A_VALUE]


def _way_of(program: str, names: list[str], call: Invocation) -> Way | None:
    arguments, verb, script = call.words[1:], next(iter(names), ""), " ".join([*call.words[1:], call.stdin])
    if "--help" in arguments or arguments == ["--version"]:
        return None
    if re.fullmatch(_DATABASES, program):  # a sealed run cannot reach one on this machine either
        return "act" if _CHANGES_DATA.search(script) else "live"
    if is_inline_script(call):
        found = None if SCRIPT_WRITES.search(script) else _SCRIPT_FETCHES.search(script)  # an edit may quote one
        return _way_of_reading(found[2]) if found and not _LOOPBACK.search(found[2]) else None
    if not names:
        return None
    if program in ("npx", "bunx"):
        return _way_of(verb, names[1:], replace(call, words=call.words[call.words.index(verb) :]))
    if program in ("gh", "glab"):
        return _way_of_forge(names, call)
    if program == "git":
        ways: dict[str, Way] = {"push": "send", "clone": "download", "ls-remote": "status"}
        is_local = verb == "clone" and not any(":" in name for name in names)
        return None if is_local else ways.get(verb)
    if program in ("curl", "wget", "http", "https") and any(map(_LOOPBACK.search, names)):
        return None
    if program in ("curl", "wget"):
        return _way_of_request(program, names, call)
    if program in ("http", "https"):
        return _way_of_reading(script)
    if program in ("npm", "pnpm", "yarn", "bun", "cargo", "gem"):
        return "page" if verb in ("view", "info", "search") else "send" if verb == "publish" else None
    if program == "ssh" or (program in ("scp", "rsync") and any(":" in name for name in names)):
        return "act"
    if re.fullmatch(_SERVICES, program) and verb not in _STAYS_HOME:
        return "live" if any(map(_LOOKS.match, names[:4])) else "act"
    return None


def _way_of_forge(names: list[str], call: Invocation) -> Way | None:
    """Classify a call of `gh` or `glab`."""
    subject, verb, line = names[0], next(iter(names[1:]), ""), " ".join([*call.words[1:], call.stdin])
    if subject in ("auth", "config", "alias", "help", "version", "extension", "browse") or verb == "checkout":
        return None
    if verb in ("clone", "download"):
        return "download"
    if subject == "api":
        method = re.search(r"(?:^| )(?:-X ?|--method[ =])(\w+)", line)
        has_fields = any(re.match(r"-[fF]|--(raw-)?field|--input", word) for word in call.words[2:])
        if "graphql" in names:  # a query is posted too
            return "send" if re.search(r"(^|[=\s])mutation\b[^{}]*\{", line) else _way_of_reading(line)
        return "send" if (method[1].upper() != "GET" if method else has_fields) else _way_of_reading(line)
    is_a_look = subject in ("search", "status") or verb in ("checks", "watch", "trace") or _LOOKS.match(verb)
    return _way_of_reading(line) if is_a_look else "send"


def _way_of_request(program: str, names: list[str], call: Invocation) -> Way:
    """Classify a call of `curl` or `wget`."""
    line = " ".join(call.words[1:])
    if _targets(program, names, call):
        return "download"
    if re.search(r"(^| )(-X ?|--request[ =])(?!GET|HEAD)|(^| )(-[dFT]|--(data|json|form|upload|post))", line):
        return "send" if re.search(r"hooks?[./]|/(comments|replies|pulls|issues|reviews)\b", line) else "live"
    address = next((name for name in names if "://" in name), "")
    is_a_document = re.search(r"docs?[./]|raw\.|registry\.|pypi\.|\.(md|txt|html?)$", address)
    return "page" if is_a_document else _way_of_reading(address)


def _way_of_reading(text: str) -> Way:
    """Classify a reading by the words in its command or address."""
    if _FEEDBACK.search(text):
        return "feedback"
    return "checks" if _CHECKS.search(text) else "status" if _BRANCHES.search(text) else "live"


def _targets(program: str, names: list[str], call: Invocation) -> list[str]:
    """Where a program was told to save what it fetched, or saves it unasked."""
    line = " ".join(call.words[1:])
    options = {"curl": r"-[a-zA-Z]*o ?|--output ", "wget": r"-[a-z]*O ?|--output-document[ =]"}
    if told := re.search(rf"(?:^| )(?:{options.get(program, '-D |--dir ')})(\S+)", line):
        return [] if told[1] in ("-", "/dev/null") else [absolute(call.cwd, told[1])]
    if program == "curl" and not re.search(r"(^| )(-[a-zA-Z]*O|--remote-name)", line):
        return []
    last = names[-1]
    return [absolute(call.cwd, last if last.startswith(("/", ".", "~")) else last.split("/")[-1].removesuffix(".git"))]
