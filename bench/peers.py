"""Times mcproof beside its peers. The peers and the server to check have to be on PATH: see docs/performance.md."""

import json
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import environ
from pathlib import Path

from distance import at_a_distance

MINIMAL = ["node", str(Path(__file__).with_name("minimal.mjs"))]
PEER_RUNS = "30000"
ROUND_TRIP = 0.1


def timed(command: Sequence[str], folder: str) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return time.perf_counter() - began, done.stdout


@contextmanager
def serving(command: Sequence[str]) -> Iterator[str]:
    """Runs an HTTP server that takes its port as an argument or from PORT, and gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [word.format(port=port) for word in command]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(words, env={**environ, "PORT": str(port)}, stdout=quiet, stderr=quiet) as server:
        try:
            while server.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.terminate()


def our_rates(binary: str, target: Sequence[str], fuzz_time: str) -> tuple[float, float]:
    """Requests and tool calls a second, over the whole command."""
    with tempfile.TemporaryDirectory() as out:
        options = ["--time", fuzz_time, "--call", "all", "--out", out, "--report", f"json={out}/report.json"]
        seconds, _ = timed([binary, "fuzz", *options, *target], out)
        report = json.loads(Path(out, "report.json").read_text())
    calls = sum(tool["calls"] for run in report["runs"] for tool in run["tools"].values())
    return report["requests"] / seconds, calls / seconds


def peer_rate(target: Sequence[str], folder: str) -> float:
    seconds, output = timed(["mcp-assert", "fuzz", "--json", "--runs", PEER_RUNS, *target], folder)
    runs: list[Mapping[str, int]] = json.loads(output)["tools"]
    return sum(tool["runs"] for tool in runs) / seconds


def compare_fuzzing(
    name: str, binary: str, ours: Sequence[str], theirs: Sequence[str], times: Sequence[str], rounds: int
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = [
            ([our_rates(binary, ours, time) for time in times], peer_rate(theirs, folder)) for _ in range(rounds)
        ]
    peer = statistics.median(peer for _, peer in results)

    for index, fuzz_time in enumerate(times):
        requests, calls = (statistics.median(rates[index][column] for rates, _ in results) for column in (0, 1))
        figures = f"{requests:,.0f} requests/s ({calls:,.0f} calls/s); peer {peer:,.0f}; {requests / peer:.1f}x"
        print(f"fuzz for {fuzz_time}, {name}: {figures}", flush=True)


def compare_checking(name: str, binary: str, url: str, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        commands = [[binary, "check", "--url", url], ["conformance", "server", "--url", url]]
        pairs = [[timed(command, folder)[0] for command in commands] for _ in range(rounds)]
    ours, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"check, {name}: {ours:.2f} s; official suite {theirs:.2f} s; {ours / theirs:.2f} of its time", flush=True)


def measure(path: Path, rounds: int) -> None:
    binary = str(path)
    with serving(["mcp-server-everything", "streamableHttp"]) as url:
        compare_checking("loopback", binary, url, rounds * 3)
        with at_a_distance(url, ROUND_TRIP, "127.0.0.1") as distant_url:
            compare_checking(f"round trips of {ROUND_TRIP} s", binary, distant_url, rounds)

    for name, server in (("minimal", MINIMAL), ("full", [*MINIMAL, "--full"])):
        compare_fuzzing(
            f"{name}, stdio", binary, ["--", *server], ["--server", " ".join(server)], ["15s", "3s"], rounds
        )
        with serving([*server, "{port}"]) as url:
            theirs = ["--transport", "http", "--server", url]
            compare_fuzzing(f"{name}, HTTP", binary, ["--url", url], theirs, ["15s"], rounds)
