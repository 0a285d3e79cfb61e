"""Run a built copy of this source tree. A plugin upgrade deletes the tree, so nothing that runs may depend on it."""

import os
import sys
from pathlib import Path

from installs import ROOT, make_venv, provide


def read_source() -> dict[str, bytes]:
    paths = [ROOT / name for name in ("pyproject.toml", "constraints.txt")]
    for parent, folders, files in os.walk(ROOT / "src"):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        paths += [Path(parent, name) for name in sorted(files) if not name.startswith(".")]
    return {str(path).removeprefix(f"{ROOT}/"): path.read_bytes() for path in paths}


def install(folder: Path, source: dict[str, bytes]) -> None:
    """Builds from the very bytes that were hashed, whatever has happened to the tree since."""
    import shutil

    project = folder / "source"
    for name, content in (source | {"README.md": b""}).items():  # the build wants a readme, but no one will read it
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content)
    make_venv(folder, project, ".")
    shutil.rmtree(project)


def main() -> None:
    source = read_source()
    inputs = [part for name, content in source.items() for part in (os.fsencode(name), content)]
    python = provide("installs", inputs, "Thread Replay", lambda folder: install(folder, source)) / "bin/python"
    os.execv(python, [python, "-I", "-m", "thread_replay", *sys.argv[1:]])


if __name__ == "__main__":
    main()
