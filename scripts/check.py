"""Run the linters and the tests. Their tools live outside the checkout, which a plugin install copies whole."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from installs import ROOT, make_venv, provide, run

NPM_TOOLS = ("@modelcontextprotocol/inspector@2.12.0", "@anthropic-ai/claude-code@2.1.358", "axe-core@4.14.1")
NPM_TOOLS += ("jest@30.5.2", "vitest@3.2.7", "mocha@12.0.3")
HARBOR = "harbor==0.26.0"
QUICK = ("tests", "--numprocesses=auto", "--ignore=tests/agents", "--ignore=tests/launcher")
"""What `--quick` stands for: the tests that start no agent and install nothing."""
LINTERS = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",))


def python_tools() -> Path:
    inputs = [bytes(ROOT), (ROOT / "pyproject.toml").read_bytes(), (ROOT / "constraints.txt").read_bytes()]
    return provide("test-venvs", inputs, "the test environment", _install_project) / "bin"


def npm_tools() -> Path:
    inputs = [name.encode() for name in NPM_TOOLS]
    return provide("test-tools", inputs, "the npm test tools", _install_npm_tools) / "node_modules/.bin"


def harbor(uv: Path) -> Path:
    """Harbor needs Python 3.12, which uv finds or fetches. Its folder holds only the one program."""

    def install(folder: Path) -> None:
        run(uv, "venv", "--python", ">=3.12", folder / "venv", cwd=folder)
        run(uv, "pip", "install", "--python", folder / "venv", HARBOR, cwd=folder)
        (folder / "bin").mkdir()
        (folder / "bin/harbor").symlink_to(folder / "venv/bin/harbor")

    return provide("test-harbor", [HARBOR.encode()], "Harbor", install) / "bin"


def _install_project(folder: Path) -> None:
    make_venv(folder, ROOT, "--editable", ".[dev]")


def _install_npm_tools(folder: Path) -> None:
    run("npm", "install", "--prefix", folder, "--no-audit", "--no-fund", *NPM_TOOLS, cwd=folder)


def main() -> None:
    bins, missing = [python_tools()], []
    arguments = [part for given in sys.argv[1:] for part in (QUICK if given == "--quick" else [given])]
    if "--quick" not in sys.argv:
        try:
            bins.append(harbor(bins[0] / "uv"))
        except SystemExit as error:
            missing.append(f"{error}\nWithout Harbor, the round trip through it cannot run.")
    if shutil.which("npm"):
        bins.append(npm_tools())
        os.environ["TEST_AXE"] = str(bins[-1].with_name("axe-core") / "axe.min.js")
    else:
        missing.append("No npm on PATH, so the tests that need MCP Inspector, Claude Code or axe-core cannot run.")
    if not shutil.which("chromium"):
        missing.append("No `chromium` on PATH, so the browser tests cannot run.")
    if not shutil.which("gh"):
        missing.append("No `gh` on PATH, so the pull request test cannot run.")
    os.environ["PATH"] = os.pathsep.join([*map(str, bins), os.environ["PATH"]])

    failed = []
    for command in (*LINTERS, ("pytest", "-ra", "-p", "tests.support.programs", *arguments)):
        print(f"\n$ {' '.join(command)}", flush=True)
        if subprocess.call(command, cwd=ROOT):
            failed.append(" ".join(command))
    print("", *missing, sep="\n", flush=True)
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
