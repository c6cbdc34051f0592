"""`mcproof client` finds what is wrong with a plain use of the official clients, and nothing else."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from test_sdks import LEGACY, MCPROOF, MODERN, script

# Both drivers list the tools only once, and neither SDK starts a new session by itself.
ON_STDIO = {(LEGACY, "invariant/relist-after-change")}
ON_HTTP = ON_STDIO | {(LEGACY, "session/client-reinitializes-on-404")}


class Clients(unittest.TestCase):
    def play(self, driver: str, options: list[str], faults: set[tuple[str, str]]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            command = [MCPROOF, "client", "--report", "json=report.json", *options, "--", *script(driver)]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
            self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
            report = json.loads(Path(folder, "report.json").read_text())

        gated = [finding for finding in report["findings"] if finding["level"] in report["fail_on"]]
        self.assertEqual({(finding["revision"], finding["rule"]) for finding in gated}, faults, done.stdout)
        self.assertEqual([run["revision"] for run in report["runs"]], [LEGACY, MODERN])
        for run in report["runs"]:
            self.assertGreaterEqual(list(run["verdicts"].values()).count("pass"), 25)

    def test_python(self) -> None:
        self.play("driver.py", [], ON_HTTP)
        self.play("driver.py", ["--stdio"], ON_STDIO)

    def test_typescript(self) -> None:
        self.play("driver.mjs", [], ON_HTTP)
        self.play("driver.mjs", ["--stdio"], ON_STDIO)
