"""Loads a file of the author's with probes in it, and holds what those probes call."""

from __future__ import annotations

import builtins
import marshal
import os
import sys
import zlib
from types import CodeType, FrameType, TracebackType

import mcproof_channel as channel

MAX_MESSAGE = 600
EVENT_LOOPS = ("asyncio.events", "asyncio.runners", "trio._core._run")
# A line whose exceptions are handled may raise in every turn of a loop, so only its first ones are sent.
MAX_HANDLED_PER_LINE = 200

probed_files: set[str] = set()
times_handled: dict[tuple[str, int], int] = {}


def load(path: str) -> CodeType | None:
    """`None` for a file that cannot take probes. Python then loads it as usual, and reports what is wrong with it."""
    try:
        with open(path, "rb") as file:
            source = file.read()

        name = f"__mcproof_{zlib.crc32(os.fsencode(path)):x}_{zlib.crc32(source):x}__"
        code, sites = compile_once(source, path, name)
        setattr(builtins, name, channel.announce(os.path.abspath(path), sites))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None

    probed_files.add(path)
    return code


def compile_once(source: bytes, path: str, name: str) -> tuple[CodeType, list[dict[str, object]]]:
    """Compiles a file once in a run, and never into the author's `__pycache__`."""
    cache = os.path.join(channel.shared_folder, f"{name}.{sys.implementation.cache_tag}.{sys.flags.optimize}")
    if not os.path.exists(cache):
        rewrite = channel.import_late("mcproof_rewrite").rewrite
        with open(f"{cache}.{os.getpid()}", "wb") as file:
            marshal.dump(rewrite(source, path, name), file)
        os.replace(file.name, cache)

    with open(cache, "rb") as cached:
        code, sites = marshal.loads(cached.read())
    return code, sites


def on_exception(is_handled: bool) -> None:
    """An exception has come to an `except` clause of the author's, or is leaving one of the author's functions."""
    _, error, trace = sys.exc_info()
    try:
        if isinstance(error, Exception) and trace and (is_handled or is_outermost(trace.tb_frame)):
            report(error, trace, is_handled)
    except Exception:  # noqa: BLE001, S110
        pass  # Such as a `__str__` that fails, or a stack that is full. The server's own exception has to go on.


def is_outermost(frame: FrameType) -> bool:
    """Whether no function of the author's can catch what leaves this frame. One that runs the event loop cannot."""
    caller = frame.f_back
    while caller and caller.f_globals.get("__name__") not in EVENT_LOOPS:
        if caller.f_code.co_filename in probed_files and caller.f_code.co_name != "<module>":
            return False
        caller = caller.f_back
    return True


def report(error: Exception, trace: TracebackType, is_handled: bool) -> None:
    from opcode import opname

    own = deepest = trace
    while deepest.tb_next:
        deepest = deepest.tb_next
        if deepest.tb_frame.f_code.co_filename in probed_files:
            own = deepest

    code = own.tb_frame.f_code
    place = (code.co_filename, own.tb_lineno)
    if is_handled:
        times_handled[place] = times_handled.get(place, 0) + 1
        if times_handled[place] > MAX_HANDLED_PER_LINE:
            return

    if own is not deepest:
        raiser = "library"
    elif opname[code.co_code[own.tb_lasti]] == "RAISE_VARARGS":
        raiser = "author"
    else:
        raiser = "runtime"

    text = f"{type(error).__name__}: {str(error)[:MAX_MESSAGE]}"
    path = os.path.abspath(code.co_filename)
    channel.send(event="exception", text=text, path=path, line=own.tb_lineno, raiser=raiser, escaped=not is_handled)


builtins.__mcproof_exception__ = on_exception  # type: ignore[attr-defined]
