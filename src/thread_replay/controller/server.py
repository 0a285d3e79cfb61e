"""Serve on a loopback port until told to quit, or until nothing has happened for a while."""

import os
import secrets
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import anyio
import uvicorn

from thread_replay.api.transport import build
from thread_replay.controller.routes import create_app
from thread_replay.controller.service import Service
from thread_replay.errors import Refusal
from thread_replay.paths import address_file
from thread_replay.records.caller import Address
from thread_replay.storage.files import read_record, write_record

IDLE_SECONDS = 600


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, leaving: anyio.Event) -> None:
        super().__init__(config)
        self._leaving = leaving

    async def main_loop(self) -> None:
        await self._leaving.wait()  # uvicorn's own loop wakes ten times a second

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Let any signal but SIGHUP end the process at once. The agents then exit, and the next controller recovers."""
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        yield


async def serve(state: Path) -> None:
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = Address(
            pid=os.getpid(), port=listener.getsockname()[1], token=secrets.token_urlsafe(32), build=build()
        )
        async with anyio.create_task_group() as tasks:
            service = Service(state, address, tasks)
            config = uvicorn.Config(
                create_app(service), log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=2
            )
            service.store.disk_reserve.write(lambda: write_record(address_file(state), address))
            tasks.start_soon(_leave_when_idle, service)
            await Server(config, service.leaving).serve([listener])
            with suppress(Refusal):  # if the folder was deleted meanwhile, the file is gone or another controller's
                if read_record(address_file(state), Address) == address:
                    address_file(state).unlink()
            tasks.cancel_scope.cancel()


async def _leave_when_idle(service: Service) -> None:
    while True:
        seen = service.activity
        await anyio.sleep(IDLE_SECONDS)
        if service.activity == seen and not service.queue.schedulers and not service.calls:
            service.leaving.set()
