"""Has Python load the author's files with probes in them, whether they are imported or run as the main program."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType

import mcproof_channel as channel
import mcproof_forks as forks
import mcproof_probes as probes

# Importing `typing` would slow every start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

# A command of one of these packages only starts the author's code.
LAUNCHERS = {"mcp", "fastmcp", "uvicorn", "gunicorn", "hypercorn", "poetry", "pipx", "pdm", "hatch", "pip", "coverage"}
SDKS = ("fastmcp", "mcp")
INSTALLED = ("site-packages", "dist-packages")
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

# The installed packages that the command names, which are the author's although they lie among the libraries.
own_packages: set[str] = set()
get_plain_code = SourceFileLoader.get_code


def install() -> None:
    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    # Python does not load the main script through a loader, but it does announce it. Debuggers may trace what follows.
    on_audit.__cantrace__ = True  # type: ignore[attr-defined]
    sys.addaudithook(on_audit)


def is_authors(path: str) -> bool:
    folders = path.split(os.sep)
    for name in INSTALLED:
        if name in folders:
            return folders[folders.index(name) + 1].removesuffix(".py") in own_packages
    return not path.startswith(STANDARD_LIBRARY)


def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
    if not is_authors(loader.path):
        forks.note_library(name)
        if name in SDKS:
            announce_sdk(name, loader.path)
        return get_plain_code(loader, name)

    forks.note_authors_file()
    return probes.load(loader.path) or get_plain_code(loader, name)


def announce_sdk(name: str, path: str) -> None:
    """An installer names a folder beside each package after its version."""
    try:
        folders = os.listdir(os.path.dirname(os.path.dirname(path)))
    except OSError:
        return

    for folder in folders:
        package, _, version = folder.removesuffix(".dist-info").partition("-")
        if package == name and folder.endswith(".dist-info"):
            channel.send(event="sdk", name=name, version=version)


def on_audit(event: str, arguments: tuple[str, ...]) -> None:
    if event == "cpython.run_file":
        run_script(arguments[0])
    elif event == "cpython.run_module" and arguments[0] != "__main__":
        own_packages.update({arguments[0].partition(".")[0]} - LAUNCHERS)
        forks.hand_over()
        run_main(lambda: __import__("runpy")._run_module_as_main(arguments[0]))


def run_script(path: str) -> None:
    if not os.path.isfile(path) or path.endswith(".pyc"):
        return

    # A console script has nothing in it but the import of its package.
    is_console_script = os.path.basename(os.path.dirname(path)) in ("bin", "Scripts") and not path.endswith(".py")
    with open(path, "rb") as file:
        source = file.read()
    if is_console_script:
        imports = [line.split()[1].decode() for line in source.splitlines() if line.startswith(b"from ")]
        own_packages.update({name.partition(".")[0] for name in imports} - LAUNCHERS)

    forks.hand_over()
    code = None if is_console_script else probes.load(path)

    main = sys.modules["__main__"].__dict__
    main.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    run_main(lambda: exec(code or compile(source, path, "exec", dont_inherit=True), main))  # noqa: S102


def run_main(run: Callable[[], object]) -> NoReturn:
    """Runs the program in Python's place, and ends as Python would."""
    status: object = 0
    try:
        run()
    except SystemExit as ending:
        status = ending.code
    except BaseException as error:  # noqa: BLE001
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code.co_filename == __file__:
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        status = 1

    forks.note_exit_status(status)
    raise SystemExit(status)
