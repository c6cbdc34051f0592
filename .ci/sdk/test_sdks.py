"""The official SDKs as a second opinion: mcproof checks their servers, and their clients use its reference server."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MCPROOF = os.environ["MCPROOF"]
HERE = Path(__file__).parent
LEGACY, MODERN = "2025-11-25", "2026-07-28"
# What a server whose own code is correct may print.
MAX_LINES = 25


def script(name: str) -> list[str]:
    return [sys.executable if name.endswith(".py") else "node", str(HERE / name)]


def on_stdio(name: str) -> list[str]:
    return ["--", *script(name)]


def on_http(name: str) -> list[str]:
    return ["--url", "http://127.0.0.1:{port}/mcp", "--", *script(name), "{port}"]


class Servers(unittest.TestCase):
    def check(
        self, target: list[str], passes: dict[str, int], faults: set[tuple[str, str]], origin: str | None = "sdk"
    ) -> None:
        """`passes` is the least number of rules that pass in each revision; `faults` is all that fails the gate."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "report.json")
            command = [MCPROOF, "check", "--call", "read-only", "--out", folder, "--report", f"json={path}", *target]
            done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
            self.assertIn(done.returncode, (0, 1), done.stderr)
            report = json.loads(path.read_text())
        gated = [finding for finding in report["findings"] if finding["level"] in report["fail_on"]]
        self.assertEqual({(finding["revision"], finding["rule"]) for finding in gated}, faults, done.stdout)
        self.assertEqual(done.returncode, 1 if faults else 0)
        if origin:
            self.assertLessEqual({finding["origin"] for finding in gated}, {origin}, done.stdout)
        if origin == "sdk":
            self.assertLessEqual(len(done.stdout.splitlines()), MAX_LINES, done.stdout)
        self.assertEqual([run["revision"] for run in report["runs"]], list(passes))
        for run in report["runs"]:
            self.assertGreaterEqual(list(run["verdicts"].values()).count("pass"), passes[run["revision"]])
            self.assertGreater(run["tools"]["grams"]["successes"], 0)

    def test_python_on_stdio(self) -> None:
        self.check(on_stdio("server.py"), {LEGACY: 48, MODERN: 68}, set())

    def test_python_on_http_mixes_up_ids_of_two_types(self) -> None:
        self.check(on_http("server.py"), {LEGACY: 55, MODERN: 85}, {(LEGACY, "jsonrpc/response-id-matches")})

    def test_typescript_1_on_stdio(self) -> None:
        self.check(on_stdio("server-v1.mjs"), {LEGACY: 43}, set())

    def test_typescript_2_on_stdio_accepts_an_unknown_version(self) -> None:
        self.check(on_stdio("server-v2.mjs"), {LEGACY: 45, MODERN: 62}, {(MODERN, "version/unsupported-error")})

    def test_typescript_2_on_http(self) -> None:
        self.check(on_http("server-v2.mjs"), {LEGACY: 52, MODERN: 88}, set())

    def test_typescript_1_tasks(self) -> None:
        faults = {(LEGACY, "tasks/required-tool-code"), (LEGACY, "tasks/param-id-wins")}
        self.check(["--timeout", "3s", *on_stdio("tasks-v1.mjs")], {LEGACY: 68}, faults, None)

    def test_typescript_2_tasks_let_any_client_subscribe(self) -> None:
        target = ["--revision", MODERN, *on_http("tasks-v2.mjs")]
        self.check(target, {MODERN: 90}, {(MODERN, "tasks/missing-capability-code")}, None)

    def test_a_template_that_leaves_its_folder(self) -> None:
        target = [*on_stdio("files-v1.mjs"), "{tmp}"]
        self.check(target, {LEGACY: 43}, {(LEGACY, "resources/uris-validated")}, None)
        self.check([*target, "guarded"], {LEGACY: 44}, set())


class Clients(unittest.TestCase):
    def use(self, target: list[str]) -> None:
        for name in ("client.py", "client.mjs"):
            for mode, revision in (("legacy", LEGACY), ("auto", MODERN)):
                with self.subTest(client=name, revision=revision):
                    seen = json.loads(subprocess.check_output([*script(name), mode, *target], timeout=120))
                    tools = seen.pop("tools")
                    self.assertEqual((tools[0], tools[-1], len(tools)), ("add", "failing_job", 19))
                    got = {"added": {"sum": 5}, "note": "grüß dich", "greeting": "Say hello to Ada."}
                    self.assertEqual(seen, {"revision": revision, **got})

    def test_on_stdio(self) -> None:
        self.use([MCPROOF, "serve"])

    def test_on_http(self) -> None:
        with subprocess.Popen([MCPROOF, "serve", "--http", "0"], stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                self.use([server.stderr.readline().split()[-1]])
            finally:
                server.terminate()
