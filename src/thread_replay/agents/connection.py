"""A connection to an agent's program, which reads and writes one JSON object a line."""

import json
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import IO, Any, ClassVar, Self

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from thread_replay.errors import RunFailed
from thread_replay.workspace.processes import child_process

Message = dict[str, Any]
LONGEST_MESSAGE = 256 * 2**20
ANSWER_SECONDS = 90


class JsonLines:
    """Sends and receives the lines, and raises RunFailed if the program ends. Each agent adds its own protocol."""

    program: ClassVar[str]
    """Its name, for messages."""

    def __init__(self, process: Process, stderr: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self.pid = process.pid
        self._stdin = process.stdin
        self._stdout = BufferedByteReceiveStream(process.stdout)
        self._stderr = stderr

    @classmethod
    @asynccontextmanager
    async def start(cls, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> AsyncIterator[Self]:
        """Run the program for as long as the block lasts."""
        async with AsyncExitStack() as stack:
            stderr = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            try:
                process = await stack.enter_async_context(child_process(command, cwd=cwd, env=env, stderr=stderr))
            except OSError as error:
                raise RunFailed("agent", f"{cls.program} could not be started: {error}") from error
            yield cls(process, stderr)

    async def send(self, **message: object) -> None:
        try:
            await self._stdin.send(json.dumps(message).encode() + b"\n")
        except (anyio.BrokenResourceError, OSError) as error:
            raise self._gone() from error

    async def receive(self) -> Message:
        """The next message. A line that is not one gives an empty message."""
        try:
            line = await self._stdout.receive_until(b"\n", LONGEST_MESSAGE)
        except (anyio.IncompleteRead, anyio.DelimiterNotFound) as error:
            raise self._gone() from error
        message: Message = json.loads(line) if line.startswith(b"{") else {}
        if b"\\ud" in line:  # output that was cut inside a character holds half a pair, which no file could store
            message = json.loads(json.dumps(message, ensure_ascii=False).encode(errors="replace"))
        return message

    def _gone(self) -> RunFailed:
        self._stderr.seek(0)
        lines = self._stderr.read().decode(errors="replace").splitlines()
        said = " ".join(line.strip() for line in lines if not line.startswith("⚠")).strip()[-500:]
        return RunFailed("agent", f"{self.program} exited unexpectedly. {said}".strip())
