"""One of our tasks as the files of one of Harbor's.

Only `environment/` and the instructions reach the agent. Harbor uploads `solution/` for its oracle alone, and a turn's
`tests/` after that turn, which is why only the last turn has the reference's tests.
"""

import hashlib
import json
import shlex
from collections.abc import Mapping
from pathlib import Path

from thread_replay.harbor.export_record import RESULT_FOLDER, ROOT, step_names
from thread_replay.harbor.exporting.environment import OURS, dockerfile, setup_script, working_folder
from thread_replay.harbor.exporting.snapshots import Snapshot
from thread_replay.records.tasks import Task
from thread_replay.secrets import masked
from thread_replay.workspace.preparation import SETUP_SECONDS
from thread_replay.workspace.prompt_paths import localise

SCRIPTS = Path(__file__).with_name("scripts")


def task_files(task: Task, snapshot: Snapshot, home: Path, seconds: float, test_seconds: float) -> dict[str, bytes]:
    """The content of each of a task's files, by its path in the task's folder."""

    def exported(text: str) -> bytes:
        return masked(localise(text, task.roots, home, Path(ROOT))).encode()

    images = {f"images/{image.name}": image.read_bytes() for image in task.prompts[0].images}
    turns = [f"steps/{name}/" for name in step_names(len(task.prompts))] or [""]
    texts = [_opening(task, [str(OURS / name) for name in images]), *(prompt.text for prompt in task.prompts[1:])]
    files = {
        "task.toml": _settings(task, seconds, test_seconds).encode(),
        **{f"{turn}instruction.md": exported(text) for turn, text in zip(turns, texts, strict=True)},
        "environment/Dockerfile": dockerfile(task).encode(),
        "environment/baseline.bundle": snapshot.bundle,
        "environment/setup.sh": exported(setup_script(task)),
        "environment/workspace.sh": (SCRIPTS / "workspace.sh").read_bytes(),
        **{f"environment/{name}": content for name, content in images.items()},
        "tests/test.sh": (SCRIPTS / "test.sh").read_bytes(),
    }
    if task.test:
        command = f"cd {shlex.quote(str(working_folder(task)))} || exit\n{task.test}\n"
        files[f"{turns[-1]}tests/command.sh"] = exported(command)
        if snapshot.reference_tests:
            files[f"{turns[-1]}tests/reference-tests.tar.gz"] = snapshot.reference_tests
    if snapshot.reference_patch is not None:
        files["solution/solve.sh"] = (SCRIPTS / "solve.sh").read_bytes()
        files["solution/reference.diff"] = snapshot.reference_patch
    return files


def harbor_digest(files: Mapping[str, bytes]) -> str:
    """What Harbor will record for a task of these files."""
    listing = "".join(f"{path}\0{hashlib.sha256(files[path]).hexdigest()}\n" for path in sorted(files))
    return f"sha256:{hashlib.sha256(listing.encode()).hexdigest()}"


def _opening(task: Task, images: list[str]) -> str:
    """The first prompt. Harbor sends only text, so earlier turns are quoted, and images are named."""
    parts = ["Our conversation so far, which needs no more work:"] if task.context else []
    for exchange in task.context:
        parts += [f"<user>\n{exchange.prompt}\n</user>", f"<assistant>\n{exchange.reply}\n</assistant>"]
    return "\n\n".join([*parts, task.prompts[0].text, *(f"Attached image: {image}" for image in images)])


def _settings(task: Task, seconds: float, test_seconds: float) -> str:
    """The text of task.toml. The environment is online, as Harbor installs the agent there; the agent is not."""
    network = "public" if task.preparation.network else "no-network"
    steps = "".join(f'\n[[steps]]\nname = "{name}"\n' for name in step_names(len(task.prompts)))
    return f"""\
schema_version = "1.4"
multi_step_reward_strategy = "final"
artifacts = [{{ source = "/tmp/thread-replay-result", destination = "{RESULT_FOLDER}" }}]

[environment]
workdir = {json.dumps(str(working_folder(task)), ensure_ascii=False)}
build_timeout_sec = {SETUP_SECONDS}
network_mode = "public"

[agent]
timeout_sec = {seconds}
network_mode = "{network}"

[verifier]
timeout_sec = {test_seconds}
network_mode = "{network}"

[[verifier.collect]]
command = "bash {OURS}/workspace.sh capture"
timeout_sec = 300
{steps}"""
