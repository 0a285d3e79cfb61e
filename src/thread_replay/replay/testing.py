"""Which test command each task gets."""

from thread_replay.errors import Refusal
from thread_replay.planning.planner import Planner, counted
from thread_replay.records.notices import Action, Notice
from thread_replay.records.tasks import Task
from thread_replay.rewind.tasks import Rewound
from thread_replay.scoring.tests.discovery import command_from_repository, command_from_thread


def choose_tests(found: list[Rewound], typed: str | None, planner: Planner) -> list[Task]:
    """Set each task's test command, and return the tasks for which none could be found. It blocks."""
    untested = []
    for each in found:
        task = each.task
        given = (task.test, typed, planner.settings.for_repo(task.repo, planner.caller).test)
        command = next((command.strip() for command in given if command is not None), None)
        if command == "":
            raise Refusal("The test command is empty.", 'Give a command, or "none" to run no tests.')
        command = command or command_from_thread(task, each.commands) or command_from_repository(task)
        task.test = None if command is None or command.lower() == "none" else command
        untested += [task] if command is None else []
    return untested


def untested_caveats(untested: list[Task]) -> list[Notice]:
    if not untested:
        return []
    which = f"“{untested[0].title}”" if len(untested) == 1 else counted(len(untested), "task")
    text = f"{which}: No test command was found, so no tests will run. Give one as `test`."
    return [Notice(code="no_test_command", text=text, action=Action(argument="test"))]
