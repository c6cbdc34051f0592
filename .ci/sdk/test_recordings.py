"""Recordings of the official clients raise no false alarm, on either side."""

import json
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from test_sdks import LEGACY, MCPROOF, MODERN, on_http, on_stdio, script

CLIENTS = ("converse.py", "converse.mjs")
# It probes on a process of its own, which it signals without waiting for it to exit.
TRUE_OF_A_PROBE = {"converse.mjs": {"stdio/shutdown-order"}}
IN_ANY_ERA = {"invariant/listed-before-called", "invariant/relist-after-change", "pagination/cursor-opaque"}
IN_ERA = {LEGACY: {"lifecycle/initialized-sent", "jsonrpc/response-id-matches"}, MODERN: {"mrtr/retry-has-new-id"}}
ON_HTTP = {LEGACY: {"session/client-sends-id"}, MODERN: {"headers/unsafe-values-encoded"}}


@contextmanager
def recorder(trace: Path, target: list[str]) -> Iterator[list[str]]:
    """Gives what a client is to be pointed at."""
    command = [MCPROOF, "record", "--trace", str(trace), *target]
    if "--url" not in target:
        yield command
        return
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as proxy:
        try:
            assert proxy.stderr
            yield [next(line for line in proxy.stderr if "Recording at " in line).split()[-1]]
        finally:
            proxy.terminate()


class Recordings(unittest.TestCase):
    def audit(self, client: str, mode: str, target: list[str], revision: str, passes: set[str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            trace, path = Path(folder, "trace.jsonl"), Path(folder, "report.json")
            with recorder(trace, target) as server:
                subprocess.run([*script(client), mode, *server], check=True, timeout=120)
            command = [MCPROOF, "audit", str(trace), "--report", f"json={path}"]
            done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
            story = f"{client} {mode}\n{done.stdout}{done.stderr}"
            self.assertEqual(done.returncode, 0, story)
            report = json.loads(path.read_text())
        is_probing = mode == "auto" and "--url" not in target
        found = {finding["rule"] for finding in report["findings"] if finding["side"] == "client"}
        self.assertEqual(found, TRUE_OF_A_PROBE.get(client, set()) if is_probing else set(), story)
        runs = {(run["side"], run["revision"]): run["verdicts"] for run in report["runs"]}
        self.assertEqual([spoken for side, spoken in runs if side == "server"], [revision], story)
        self.assertEqual({rule for rule in passes if runs["client", revision][rule] != "pass"}, set(), story)
        if MCPROOF in target:
            serious = {finding["side"] for finding in report["findings"] if finding["level"] not in ("advice", "host")}
            self.assertNotIn("server", serious, story)

    def audit_both(self, mode: str, target: list[str], revision: str, passes: set[str]) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda client: self.audit(client, mode, target, revision, passes), CLIENTS))

    def test_with_the_reference_server_on_stdio(self) -> None:
        for mode, revision in (("legacy", LEGACY), ("auto", MODERN)):
            self.audit_both(mode, ["--", MCPROOF, "serve"], revision, IN_ANY_ERA | IN_ERA[revision])

    def test_with_the_reference_server_on_http(self) -> None:
        target = ["--url", "http://127.0.0.1:{port}/mcp", "--", MCPROOF, "serve", "--http", "{port}"]
        for mode, revision in (("legacy", LEGACY), ("auto", MODERN)):
            self.audit_both(mode, target, revision, IN_ANY_ERA | IN_ERA[revision] | ON_HTTP[revision])

    def test_falling_back_to_a_legacy_server(self) -> None:
        self.audit_both("auto", on_stdio("server-v1.mjs"), LEGACY, {"invariant/listed-before-called"})

    def test_with_a_server_that_has_no_sessions(self) -> None:
        self.audit_both("legacy", on_http("server-v2.mjs"), LEGACY, {"http/version-header-sent"})
