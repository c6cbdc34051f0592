"""Starts a server quickly, as a fork of a process that has imported its libraries and has run none of its own code.

mcproof runs the user's command at every start, and sets MCPROOF_FORKS where a fork will do. The first process starts
the fork server, and writes down each library that it imports. A later one hands its streams, arguments and environment
to the fork server, and then only waits for the fork's exit status. If there is no fork server, it goes on by itself.
"""

from __future__ import annotations

import marshal
import os
import sys
import zlib

import mcproof_channel as channel

SERVING = "MCPROOF_FORK_SERVER"
MAX_FORK_SERVERS = 3
# After an import of one of these, other libraries are imported differently.
PATCHERS = ("gevent", "eventlet")


class State:
    # In the first process: the file for its libraries, and its surroundings as they were at the start.
    libraries: str | None = None
    surroundings: object = None
    is_fork_server = False
    exit_status: int | None = None


def surroundings() -> object:
    return dict(os.environ), list(sys.path), os.getcwd()


def note_library(name: str) -> None:
    # Once the author's code has changed these, a library may no longer be imported as it would be at the start.
    if State.libraries and (name in PATCHERS or surroundings() != State.surroundings):
        State.libraries = None

    if State.libraries:
        try:
            with open(State.libraries, "a", encoding="utf-8") as file:
                file.write(name + "\n")
        except OSError:
            State.libraries = None


def note_authors_file() -> None:
    if State.is_fork_server:
        os._exit(0)


def note_exit_status(status: object) -> None:
    if status is None or isinstance(status, int):
        State.exit_status = status or 0


def hand_over() -> None:
    """Returns in the process that is to run the author's code."""
    is_serving = os.environ.pop(SERVING, None)
    if not os.environ.pop("MCPROOF_FORKS", None) or sys.platform != "linux":
        return

    address = os.path.join(channel.shared_folder, f"{identity():x}.forks")
    if is_serving:
        channel.import_late("mcproof_fork_server").serve(address)
        return

    try:
        if os.path.exists(address + ".libraries"):
            wait_for_fork(address)
        else:
            start_fork_server(address)
    except OSError:
        pass  # The fork server has given up, or has refused.


def identity() -> int:
    """What a fork cannot take over from the process that it stands in for."""
    command = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]
    namespaces = [os.readlink(f"/proc/self/ns/{kind}") for kind in ("mnt", "net", "pid", "user")]
    return zlib.crc32(repr((sys.executable, command, sys.path, os.getcwd(), namespaces)).encode())


def start_fork_server(address: str) -> None:
    if sum(name.endswith(".libraries") for name in os.listdir(channel.shared_folder)) >= MAX_FORK_SERVERS:
        return
    open(address + ".libraries", "x").close()

    # It is a new interpreter, so that it hashes strings differently, and it is no child of this server.
    if child := os.fork():
        os.waitpid(child, 0)
        State.libraries, State.surroundings = address + ".libraries", surroundings()
        return

    try:
        # Python sets its streams up by what they are, so they have to be pipes as a server's are.
        streams = [(os.POSIX_SPAWN_DUP2, os.pipe()[number > 0], number) for number in (0, 1, 2)]
        environment = {**os.environ, "MCPROOF_FORKS": "1", SERVING: "1"}
        os.posix_spawn(sys.executable, sys.orig_argv, environment, file_actions=streams, setpgroup=0)
    finally:
        os._exit(0)


def wait_for_fork(address: str) -> None:
    """Returns only if there is no fork. The modules with an underscore are imported in a tenth of the time."""
    import _signal as signal  # type: ignore[import-not-found]
    import _socket as socket

    line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    try:
        line.connect(address)
        streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
        request = marshal.dumps((sys.argv, dict(os.environ), os.getpgid(0)))
        line.sendmsg([request], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, streams)])
        if not line.recv(1):
            return

        # The fork is in this process group, so it gets mcproof's signals itself.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        os.closerange(0, 3)
        status = int(line.recv(16) or 1)
    finally:
        line.close()

    if status < 0:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
