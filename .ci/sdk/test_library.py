"""The example library has its bugs found, and draws no finding about its own code when it is correct."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LIBRARY = Path(__file__).parents[2] / "docs" / "examples" / "library.py"


def findings(bug: str) -> set[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        options = ["--revision", "2026-07-28", "--only", "app/*", "--call", "all", "--out", folder]
        variables = ["--env", f"BUG={bug}", "--env", "DATA_DIR={tmp}"]
        words = [os.environ["MCPROOF"], "check", *options, *variables, "--report", f"json={path}"]
        subprocess.run([*words, "--", sys.executable, str(LIBRARY)], capture_output=True, timeout=300, check=False)
        report = json.loads(path.read_text(encoding="utf-8"))
    found = (finding for finding in report["findings"] if finding["level"] == "app")
    return {(finding["rule"], subject) for finding in found for subject in finding["subjects"]}


class Library(unittest.TestCase):
    def test_a_correct_library_draws_nothing(self) -> None:
        self.assertEqual(findings("none"), set())

    def test_the_bug_of_the_guide_is_found(self) -> None:
        self.assertEqual(findings("amend_drops_blurb"), {("app/reads-back", "amend_book")})
