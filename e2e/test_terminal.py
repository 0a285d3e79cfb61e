"""The command in a terminal that is not as tidy as one would like."""

import json
import os
import subprocess
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.support.world import CHEAP, PATIENCE

LATIN_1 = os.fsdecode("café".encode("latin-1"))
IN_A_DELETED_FOLDER = [
    "-c",
    'mkdir gone && cd gone && rmdir ../gone && exec "$0" -m thread_replay "$@"',
    sys.executable,
]


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["preview", "--prompt", LATIN_1, "--model", CHEAP], "prompt"),
        (["preview", "--overrides", f'{{"{LATIN_1}": {{}}}}'], "overrides"),
        (["watch", LATIN_1], "batch"),
    ],
)
def test_an_argument_that_is_not_utf_8_is_named(world, arguments, name):
    done = world.cli(*arguments)
    assert done.returncode == 1
    assert done.stderr.startswith(f"`{name}` holds bytes that are not UTF-8")


def test_a_deleted_current_folder_matters_only_where_it_is_needed(world):
    def run(*arguments):
        command = ["sh", *IN_A_DELETED_FOLDER, *arguments]
        return subprocess.run(command, env=world.env, cwd=world.home, capture_output=True, text=True, timeout=PATIENCE)

    async def list_threads():
        server = StdioServerParameters(command="sh", args=[*IN_A_DELETED_FOLDER, "mcp"], env=world.env, cwd=world.home)
        async with Client(server) as client:
            return await client.call_tool("setup_replay_threads", {})

    assert json.loads(run("threads", "--json").stdout)["threads"]
    assert anyio.run(list_threads).structured_content["threads"]
    refused = run("preview", "--prompt", "Go.", "--model", CHEAP, "--cap", "1")
    assert f"{world.home / 'gone'} does not exist" in refused.stderr
