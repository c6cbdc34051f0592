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


class Packages(unittest.TestCase):
    dist: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.dist = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "owner/mcproof/releases/download/v1")
        # These options share the build of the program under test.
        options = ["--out", str(cls.dist), "--profile", "dev"]
        subprocess.run([sys.executable, ROOT / "packaging/build.py", *options], check=True, capture_output=True)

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
            statuses = []
            for program in (MCPROOF, launcher):
                with subprocess.Popen([program, "serve", "--http", "0"], stderr=subprocess.PIPE) as server:
                    assert server.stderr
                    server.stderr.readline()
                    server.send_signal(number)
                    # The pipe ends only when the program itself has.
                    server.communicate(timeout=30)
                    statuses.append(server.returncode)
            self.assertEqual(statuses[0], statuses[1])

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
