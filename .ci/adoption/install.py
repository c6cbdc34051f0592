"""Each way of installing mcproof with Rust gives a program that checks a real server, from a folder outside the checkout.

These build mcproof several times, so only `.ci/run install` runs them. `cargo install --git` takes what is committed.
"""

import json
import os
import re
import shutil
import tarfile
import unittest
from pathlib import Path

from project import MCPROOF, PAGES, ROOT, project
from runner import run_action

TARGET = MCPROOF.parents[1]
SERVER = f"python {ROOT / '.ci/sdk/server.py'}"
CHECK = "--revision 2026-07-28 --call read-only"


class Install(unittest.TestCase):
    def setUp(self) -> None:
        self.project = self.enterContext(project())
        # Installs build in the workspace's target folder and with its debug profile, to share what is built there.
        profile = {"debug": "false", 'package."*".opt-level': "1"}
        profile |= {f"package.mcproof-{part}.opt-level": "0" for part in ("model", "reports", "scenarios")}
        options = " ".join(f"--config 'profile.dev.{key}={value}'" for key, value in profile.items())
        script = f'#!/bin/sh\nexec "{shutil.which("cargo")}" "$@" --debug --target-dir "{TARGET}" {options}\n'
        shim = self.project.write("shim/cargo", script)
        self.variables = {
            "PATH": f"{shim.parent}{os.pathsep}{os.environ['PATH']}",
            "CARGO_INSTALL_ROOT": str(self.project.folder / ".tools"),
            "MCPROOF_REPOSITORY": ROOT.as_uri(),
        }

    def succeed(self, script: str, cwd: Path | None = None, **variables: str) -> None:
        done = self.project.shell(script, cwd, **variables)
        self.assertEqual(done.returncode, 0, done.stdout)

    def assert_checked(self, report: Path) -> None:
        (run,) = json.loads(report.read_text())["runs"]
        self.assertEqual(run["server"], "kitchen 1.0.0")
        self.assertGreater(list(run["verdicts"].values()).count("pass"), 60)

    def install(self, command: str, cwd: Path | None = None) -> None:
        self.succeed(command, cwd, **self.variables)
        self.succeed(f".tools/bin/mcproof check {CHECK} --report json=report.json -- {SERVER}")
        self.assert_checked(self.project.folder / "report.json")
        shutil.rmtree(self.project.folder / ".tools")

    def test_as_the_docs_say(self) -> None:
        commands = {line for page in PAGES for line in re.findall("cargo install [^`\n]*", page.read_text())}
        self.assertEqual({command.split()[3] for command in commands}, {"--path", "--git"})
        for command in sorted(commands):
            with self.subTest(command=command):
                self.install(command, ROOT if "--path" in command else None)

    def test_from_the_packaged_crates(self) -> None:
        self.succeed("cargo package --workspace --locked --no-verify --allow-dirty", ROOT)
        crates = self.project.folder / "crates"
        for crate in (TARGET / "package").glob("mcproof*.crate"):
            with tarfile.open(crate) as archive:
                archive.extractall(crates, filter="data")
        folders = {folder.name.rsplit("-", 1)[0]: folder for folder in crates.iterdir()}
        for folder in folders.values():
            for name in ("LICENSE-MIT", "LICENSE-APACHE"):
                self.assertEqual((folder / name).read_text(), (ROOT / name).read_text())
        # The other three stand in for the registry.
        program = folders.pop("mcproof")
        patches = " ".join(f"--config 'patch.crates-io.{name}.path=\"{path}\"'" for name, path in folders.items())
        self.install(f"cargo install --locked --path '{program}' {patches}")

    def test_by_the_action_where_there_is_no_package(self) -> None:
        outcome = run_action(self.project, {"command": SERVER, "args": CHECK, "binary": ""}, **self.variables)
        self.assertEqual(outcome.status, 0, outcome.log)
        self.assertRegex(outcome.outputs["key"], "^[0-9a-f]{40,}$")
        self.assert_checked(Path(outcome.outputs["reports"], "report.json"))
