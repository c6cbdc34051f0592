"""The files through which the hook speaks to mcproof. `harness/src/inside/channel.rs` describes them."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

HIT_MAP_BYTES = 1 << 20

# This process's folder, which a forked server sets anew, and the one that all processes of a run share.
folder = os.environ["MCPROOF_HOOK"]
shared_folder = os.path.dirname(os.path.abspath(__file__))

hit_map: memoryview | None = None
hit_map_name = ""
# The first byte of a map is not a site's.
next_site = 1


def path_of(name: str) -> str:
    return os.path.join(folder, name)


def send(**event: object) -> None:
    import json

    try:
        with open(path_of("events"), "ab", buffering=0) as file:
            file.write(json.dumps(event).encode() + b"\n")
    except OSError:
        pass  # A server that is out of descriptors, or has outlived its folder, goes on unobserved.


def announce(path: str, sites: list[dict[str, object]]) -> memoryview:
    """Tells mcproof of a file, and returns a byte for each of its sites."""
    global hit_map, hit_map_name, next_site
    import mmap

    if hit_map is None:
        hit_map_name = f"{os.getpid()}.hits"
        with open(path_of(hit_map_name), "w+b") as file:
            file.truncate(HIT_MAP_BYTES)
            hit_map = memoryview(mmap.mmap(file.fileno(), 0))

    first = next_site
    if first + len(sites) > HIT_MAP_BYTES:
        raise OSError("the hit map is full")

    next_site += len(sites)
    send(event="file", path=path, map=hit_map_name, first=first, sites=sites)
    return hit_map[first:next_site]


def import_late(name: str) -> ModuleType:
    """Imports a part of the hook that most starts do not need. Its folder has left `sys.path` by now."""
    if name not in sys.modules:
        path = os.path.join(shared_folder, f"{name}.py")
        module = sys.modules[name] = ModuleType(name)
        exec(compile(SourceFileLoader(name, path).get_data(path), path, "exec"), module.__dict__)  # noqa: S102
    return sys.modules[name]
