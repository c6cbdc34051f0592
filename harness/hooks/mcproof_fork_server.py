"""The process that imports a server's libraries and is then forked for each start. See `mcproof_forks`.

It gives up if a library does what a fork would not repeat: if it starts a thread, keeps a file open, or prints. It
refuses a start whose arguments or environment differ in something that a library has read.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import io
import marshal
import os
import select
import signal
import socket
import sys
from collections.abc import Iterator
from typing import Any

import mcproof_channel as channel
from mcproof_forks import State

POLL_SECONDS = 0.05
MAX_REQUEST_BYTES = 1 << 21
ARGUMENTS = "the arguments"

# The names of the variables that libraries have read, and perhaps `ARGUMENTS`.
was_read: set[str] = set()


class WatchedEnvironment(os._Environ[str]):
    """Notes what is read by name. A walk over all variables says nothing about which of them matter."""

    walked_to = None

    def __iter__(self) -> Iterator[str]:
        for self.walked_to in super().__iter__():
            yield self.walked_to
        self.walked_to = None

    def __getitem__(self, name: str) -> str:
        if name != self.walked_to:
            was_read.add(name.lower())
        return super().__getitem__(name)


class WatchedArguments(list[str]):
    def __getitem__(self, index: Any) -> Any:  # noqa: ANN401
        if index != 0:
            was_read.add(ARGUMENTS)
        return super().__getitem__(index)


def serve(address: str) -> None:
    """Returns in each fork."""
    State.is_fork_server = True
    environment = dict(os.environ)
    os.environ.__class__, sys.argv = WatchedEnvironment, WatchedArguments(sys.argv)
    atexit.register(exit_quickly)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    printed, into_printed = os.pipe()
    os.set_blocking(into_printed, False)
    os.dup2(into_printed, 1)
    os.close(into_printed)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)

    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(address)
    listener.listen()

    with listener, open(printed, "rb"), open(address + ".libraries", encoding="utf-8") as libraries:
        while os.path.exists(address) and is_mcproof_running():
            is_called = select.select([listener], [], [], POLL_SECONDS)[0]
            if not import_libraries(libraries, printed):
                break
            if is_called and fork(listener.accept()[0], environment):
                return
    os._exit(0)


def is_mcproof_running() -> bool:
    return os.path.exists(f"/proc/{os.environ['MCPROOF_PID']}")


def import_libraries(libraries: io.TextIOBase, printed: int) -> bool:
    """Imports those that the first process has imported since. Says whether this one can still be forked."""
    descriptors = os.listdir("/proc/self/fd")
    names = libraries.read().split()
    for name in names:
        with contextlib.suppress(Exception):
            importlib.import_module(name)

    # What is frozen is not walked by the forks' collectors, so its pages stay shared.
    if names:
        gc.freeze()

    sys.stdout.flush()
    has_printed = select.select([printed], [], [], 0)[0]
    return not has_printed and len(os.listdir("/proc/self/task")) == 1 and os.listdir("/proc/self/fd") == descriptors


def read_by_settings() -> Iterator[str]:
    """pydantic-settings walks over all variables, and takes those that its classes have fields for."""
    classes = [getattr(sys.modules.get("pydantic_settings"), "BaseSettings", None)]
    for settings in classes:
        if settings:
            classes.extend(settings.__subclasses__())
            for name, field in settings.model_fields.items():
                yield (settings.model_config.get("env_prefix", "") + name).lower()
                yield str(field.validation_alias).lower()


def fork(line: socket.socket, first_environment: dict[str, str]) -> bool:
    """Serves one start. Says whether this is the process that is to run the server."""
    with line:
        request, streams, _, _ = socket.recv_fds(line, MAX_REQUEST_BYTES, 3)
        arguments, environment, group = marshal.loads(request)

        changed = {name for name, _ in environment.items() ^ first_environment.items()}
        differences = {name.lower() for name in changed} | ({ARGUMENTS} if arguments != sys.argv else set())
        if not differences & {*was_read, *read_by_settings()} and not os.fork():
            fork_and_wait(line, streams)
            os.setpgid(0, group)
            take_over(streams, arguments, {name: environment.get(name) for name in changed})
            return True

    for stream in streams:
        os.close(stream)
    return False


def fork_and_wait(line: socket.socket, streams: list[int]) -> None:
    """Returns in a child. This process stays to pass on that child's exit status."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    line.send(b"!")
    if server := os.fork():
        try:
            for stream in streams:
                os.close(stream)
            line.send(str(os.waitstatus_to_exitcode(os.waitpid(server, 0)[1])).encode())
        finally:
            os._exit(0)


def take_over(streams: list[int], arguments: list[str], changes: dict[str, str | None]) -> None:
    State.is_fork_server = False
    os.environ.__class__, sys.argv = os._Environ, arguments

    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)

    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value

    channel.folder = os.environ["MCPROOF_HOOK"]
    channel.send(event="forked")


def exit_quickly() -> None:
    """The last thing that a fork does. Taking its libraries apart would take longer than its start did."""
    if State.exit_status is None:
        return

    for file in [sys.stdout, sys.stderr, *gc.get_objects()]:
        if issubclass(type(file), io.IOBase):
            with contextlib.suppress(Exception):
                file.flush()
    os._exit(State.exit_status & 0xFF)
