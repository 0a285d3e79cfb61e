"""From spawning the MCP server to its answer to `tools/list`, against an empty `MCPServer`.

It also times the two parts of any cold command: the command itself, and the start of the controller.
"""

import sys
import time
from statistics import median

import anyio
from mcp import Client, StdioServerParameters

from bench.bench import report, scratch_world, seconds
from tests.support.world import until

EMPTY = ["-c", "from mcp.server.mcpserver import MCPServer; MCPServer('empty').run()"]
OURS = ["-m", "thread_replay", "mcp"]
ROUNDS = 21


async def to_tools_list(world, arguments):
    began = time.perf_counter()
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=world.env)) as client:
        await client.list_tools()
        return time.perf_counter() - began


def main():
    with scratch_world() as world:
        ours, empty, cold, warm = [], [], [], []
        for _ in range(ROUNDS):
            empty.append(anyio.run(to_tools_list, world, EMPTY))
            ours.append(anyio.run(to_tools_list, world, OURS))
            until(world.controller_pid, "the controller that the server started")
            world.cli("quit")
            cold.append(seconds(lambda: world.cli("batches").check_returncode()))
            warm.append(seconds(lambda: world.cli("batches").check_returncode()))
            world.cli("quit")  # so that each round also starts a controller
        report("Spawn to tools/list", ours, empty, target=1.2)
        print(f"A command: {median(cold):.2f} s with the controller's start, {median(warm):.2f} s without")


if __name__ == "__main__":
    main()
