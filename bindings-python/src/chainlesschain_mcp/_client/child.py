"""A server as a child process."""

import asyncio
import functools
import os
from typing import cast

from .._workers import settle
from . import family
from .channel import Channel, Inlet
from .types import Command

#: How long the server has to exit after the end of its input, and again after SIGTERM.
GRACE_SECONDS = 2
#: Input that the server has not read, past which it is given up.
MAX_UNREAD = 256 << 20


class _Process(asyncio.SubprocessProtocol):
    """One run of the command."""

    def __init__(self, inlet: Inlet, command: Command) -> None:
        loop = asyncio.get_running_loop()
        self._inlet = inlet
        self._stdin: asyncio.WriteTransport | None = None
        self._unsent = bytearray()
        #: The client, or the server itself, has begun to end the run.
        self.ending = loop.create_future()
        #: It has exited, and nothing holds its output open.
        self._gone = loop.create_future()
        self.task = loop.create_task(self._run(command))

    def write(self, line: bytes) -> None:
        if not self._stdin:
            self._unsent += line
        elif self._stdin.is_closing():
            pass
        elif self._stdin.get_write_buffer_size() <= MAX_UNREAD:
            self._stdin.write(line)
        else:
            with self._inlet as engine:
                engine.receive_end("The server has stopped reading its input")

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            with self._inlet as engine:
                engine.receive(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            settle(self.ending)

    def process_exited(self) -> None:
        settle(self.ending)

    def connection_lost(self, exc: Exception | None) -> None:
        settle(self._gone)

    async def _run(self, command: Command) -> None:
        env = family.environment(command.env or {})
        words = [os.fspath(word) for word in (command.command, *command.args)]
        try:
            process, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                *family.command_line(words, env.get("PATH")),
                env=env,
                cwd=command.cwd,
                stderr=command.stderr,
                start_new_session=True,
            )
        except (OSError, TypeError, ValueError) as error:
            cause = f"Cannot start {words[0]}: {error}"
        else:
            await self._supervise(process)
            code = process.get_returncode() or 0
            cause = "The server exited " + (
                f"on signal {-code}" if code < 0 else f"with code {code}"
            )
        with self._inlet as engine:
            engine.receive_end(cause)

    async def _supervise(self, process: asyncio.SubprocessTransport) -> None:
        def end(by_force: bool) -> None:
            has_exited = process.get_returncode() is not None
            family.end(process.get_pid(), by_force=by_force, has_exited=has_exited)

        async def is_gone_in_time() -> bool:
            await asyncio.wait([self._gone], timeout=GRACE_SECONDS)
            return self._gone.done()

        self._stdin = cast(asyncio.WriteTransport, process.get_pipe_transport(0))
        try:
            self.write(bytes(self._unsent))
            await self.ending
            self._stdin.close()
            for by_force in (False, True):
                if await is_gone_in_time():
                    break
                end(by_force)
            await is_gone_in_time()
        finally:
            end(by_force=True)
            process.close()


class Child(Channel):
    def __init__(self, inlet: Inlet, command: Command) -> None:
        if isinstance(command.args, str):
            raise TypeError("a command's args must be a list, not one string")
        self._start = functools.partial(_Process, inlet, command)
        self._process = self._start()

    def write(self, line: bytes) -> None:
        self._process.write(line)

    def restart(self) -> None:
        self._process = self._start()

    async def close(self) -> None:
        settle(self._process.ending)
        await self._process.task
