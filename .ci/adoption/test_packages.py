"""The wheel and the npm packages install with no Rust and no registry, and give a program that checks a real server."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from project import MCPROOF, ROOT, project
from runner import run_action

CHECK = f"check --revision 2026-07-28 --report json=report.json -- {sys.executable} {ROOT / '.ci/sdk/server.py'}"
NPM_INSTALL = "npm install --offline --no-audit --no-fund --prefix ."
# Hands maturin the program under test, which it would otherwise build again with fewer features in the dependencies.
CARGO = """#!/bin/bash
[ "$1" = rustc ] || exec "{cargo}" "$@"
"{cargo}" build --workspace --bins --tests --message-format json | grep '"executable":"[^"]*/debug/mcproof"'
"""


def status_after(number: signal.Signals, program: Path) -> int:
    # Whoever has started the tests may be ignoring the signal.
    command = ["env", "--default-signal", str(program), "serve", "--http", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as server:
        assert server.stderr
        server.stderr.readline()
        server.send_signal(number)
        try:
            # The pipe ends only when the program itself has.
            server.communicate(timeout=30)
        except subprocess.TimeoutExpired:
            os.killpg(server.pid, signal.SIGKILL)
            raise
        return server.returncode


class Packages(unittest.TestCase):
    dist: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.dist = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "owner/mcproof/releases/download/v1")
        shim = cls.enterClassContext(project({})).write("cargo", CARGO.format(cargo=shutil.which("cargo")))
        command = [sys.executable, str(ROOT / "packaging/build.py"), "--out", str(cls.dist), "--profile", "dev"]
        subprocess.run(command, env={**os.environ, "CARGO": str(shim)}, check=True)

    def setUp(self) -> None:
        self.project = self.enterContext(project({}))
        folders = os.environ["PATH"].split(os.pathsep)
        self.path = os.pathsep.join(folder for folder in folders if not shutil.which("cargo", path=folder))

    def assert_status(self, status: int, script: str) -> str:
        done = self.project.shell(script, PATH=self.path, DIST=str(self.dist))
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def assert_checks(self, program: str) -> None:
        self.assert_status(0, f"{program} {CHECK}")
        (run,) = json.loads((self.project.folder / "report.json").read_text())["runs"]
        self.assertEqual(run["server"], "kitchen 1.0.0")

    def install_with_npm(self) -> Path:
        self.assert_status(0, f"{NPM_INSTALL} $DIST/*.tgz")
        return self.project.folder / "node_modules/.bin/mcproof"

    def test_the_wheel(self) -> None:
        self.assert_status(0, "python -m venv tools && tools/bin/pip install --no-index $DIST/mcproof-*.whl")
        self.assert_checks("tools/bin/mcproof")
        self.assert_checks("uvx --offline --no-cache --from $DIST/mcproof-*.whl mcproof")

    def test_the_npm_packages(self) -> None:
        self.install_with_npm()
        self.assert_checks("npx --offline mcproof")

    def test_the_launcher_passes_on_stdio_and_the_exit_status(self) -> None:
        launcher = f"'{self.install_with_npm()}'"
        serve = f"{launcher} serve --fault jsonrpc/response-id-matches"
        output = self.assert_status(1, f"{launcher} check --revision 2026-07-28 --only basic/ids -- {serve}")
        self.assertIn("fail jsonrpc/response-id-matches", output)
        self.assertIn("--no-such-option", self.assert_status(2, f"{launcher} check --no-such-option"))

    def test_the_launcher_passes_on_signals(self) -> None:
        launcher = self.install_with_npm()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            self.assertEqual(status_after(number, launcher), status_after(number, MCPROOF))

    def test_the_launcher_names_a_missing_package(self) -> None:
        self.assert_status(0, f"{NPM_INSTALL} --omit optional $DIST/mcproof-[0-9]*.tgz")
        self.assertIn("@mcproof/linux-", self.assert_status(2, "node_modules/.bin/mcproof --version"))

    def test_the_action_installs_the_package_of_its_release(self) -> None:
        inputs = {"command": "mcproof serve", "args": "--revision 2026-07-28 --only basic/ids", "binary": ""}
        outcome = run_action(self.project, inputs, GITHUB_SERVER_URL=self.dist.parents[4].as_uri())
        self.assertEqual((outcome.status, outcome.outputs.get("installed")), (0, "true"), outcome.log)
        self.assertNotIn("key", outcome.outputs)

    def test_the_action_refuses_a_package_that_was_changed(self) -> None:
        copy = Path(shutil.copytree(self.dist, self.project.folder / "packages"))
        (package,) = copy.glob("*linux*.tgz")
        package.write_bytes(package.read_bytes() + b"\0")

        outcome = run_action(self.project, {"packages": "packages", "binary": ""})
        self.assertEqual(outcome.status, 2)
        self.assertIn("does not have the checksum", outcome.log)

    def test_the_release_workflow_passes_actionlint(self) -> None:
        done = self.project.shell("actionlint", ROOT)
        self.assertEqual(done.returncode, 0, done.stdout)
