"""The hooks see exceptions and coverage however a server is started, and change nothing that it can tell."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

Report = dict[str, Any]

HERE = Path(__file__).parent
PYTHON, TYPESCRIPT = HERE / "parcels.py", HERE / "parcels.mts"
BEHIND_A_NUMBER = "revision: 2025-11-25\nsteps:\n  - call: estimate_days\n    arguments: {postcode: 70412}\n"
FUZZ = ["fuzz", "--seed", "1", "--steps", "6000", "--revision", "2025-11-25", "--only", "app/*", "--call", "all"]
RESTARTS = ["check", "--revision", "2025-11-25", "--only", "basic/cold-start", "--only", "basic/negotiation"]
NO_HOOK = "could not see inside"


def bugs_in(source: Path, behind: str = "behind") -> set[tuple[str, int]]:
    lines = source.read_text(encoding="utf-8").splitlines()
    return {(source.name, number) for number, line in enumerate(lines, 1) if "fee" in line and behind in line}


def places(report: Report) -> set[tuple[str, int]]:
    codes = (finding["code"] for finding in report["findings"] if finding["level"] == "app")
    return {(Path(code["file"]).name, code["line"]) for code in codes}


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        (self.folder / "node_modules").symlink_to(HERE.parent / "node_modules")
        (self.folder / "number.yaml").write_text(BEHIND_A_NUMBER)
        for source in (PYTHON, TYPESCRIPT):
            shutil.copy(source, self.folder)

    def mcproof(self, *words: object) -> Report:
        command = map(str, [os.environ["MCPROOF"], words[0], "--report", "json=report.json", *words[1:]])
        done = subprocess.run(list(command), cwd=self.folder, capture_output=True, text=True, timeout=300, check=False)
        self.assertIn(done.returncode, (0, 1), done.stdout + done.stderr)
        self.output = done.stdout
        return dict(json.loads((self.folder / "report.json").read_text(encoding="utf-8")))

    def replay(self, *words: object) -> Report:
        return self.mcproof("replay", "number.yaml", *words)

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path


class Guidance(Case):
    def finds_every_bug(self, source: Path, *command: str) -> None:
        self.assertEqual(places(self.mcproof(*FUZZ, "--no-guidance", "--", *command)), set())
        self.assertIn(f"Never ran in {source.name}", self.output)

        self.assertEqual(places(self.mcproof(*FUZZ, "--", *command)), bugs_in(source))

        # The next run reaches the same lines from what was kept, in a fraction of the steps. Its refusals are on purpose.
        shutil.rmtree(self.folder / ".mcproof" / "reproducers")
        report = self.mcproof(*FUZZ[:4], "300", *FUZZ[5:], "--env", "BUG=none", "--", *command)
        self.assertEqual(places(report), set())
        self.assertLessEqual({line for _, line in bugs_in(source)}, set(report["coverage"][source.name]["ran"]))

    def test_python(self) -> None:
        self.finds_every_bug(PYTHON, sys.executable, "parcels.py")

    def test_typescript(self) -> None:
        self.finds_every_bug(TYPESCRIPT, "tsx", "parcels.mts")

    def test_constants_and_kept_sequences_pass_the_safety_filter(self) -> None:
        self.write(
            "logger.py",
            """
from mcp.server.mcpserver import MCPServer
server = MCPServer("logger")

@server.tool()
def note(text: str, password: str = "") -> int:
    with open("log", "a") as log:
        print(text, password, file=log)
    if password == "hunter-two":
        return 2
    return int(text in ("rm -rf /x", "http://far.example/", "/etc/motd", "purge", "harmless"))

server.run()
""",
        )
        self.write(".mcproof/corpus/a.json", '{"format":1,"calls":[{"tool":"note","given":{"/text":"../above"}}]}')
        self.write(".mcproof/corpus/b.json", "{")
        report = self.mcproof(*FUZZ[:4], "1500", *FUZZ[5:], "--", sys.executable, "logger.py")

        log = (self.folder / "log").read_text()
        self.assertIn("harmless", log)
        for text in ("rm -rf", "far.example", "/etc/motd", "\npurge", "../above", "hunter-two"):
            self.assertNotIn(text, log)
        self.assertIn("b.json is no sequence", " ".join(report["notes"]))


class Loading(Case):
    def test_every_way_to_start_python(self) -> None:
        script = self.write("bin/parcels", f"#!{sys.executable}\nfrom parcels import server\n")
        wrapper = self.write("start", f'#!/bin/sh\n"{sys.executable}" parcels.py\n')
        uv = ["uv", "run", "--no-project", "--offline", "--python", sys.executable, "parcels.py"]

        for command in ([sys.executable, "-m", "parcels"], [str(script)], [str(wrapper)], uv):
            with self.subTest(command):
                report = self.replay("--env", f"PYTHONPATH={self.folder}", "--", *command)
                self.assertEqual(places(report), bugs_in(PYTHON, "a number"))

    def test_every_way_to_start_node(self) -> None:
        for flags in (["--bundle", "--outfile=bundle.mjs"], ["--minify", "--outfile=small.mjs"]):
            build = ["esbuild", "parcels.mts", "--sourcemap", "--format=esm", "--platform=node", "--log-level=error"]
            subprocess.run([*build, *flags], cwd=self.folder, check=True)

        for command in (["npx", "--offline", "tsx", "parcels.mts"], ["node", "bundle.mjs"], ["node", "small.mjs"]):
            with self.subTest(command):
                report = self.replay("--", *command)
                self.assertEqual(places(report), bugs_in(TYPESCRIPT, "a number"))
                self.assertEqual(list(report["coverage"]), ["parcels.mts"])

    def test_the_users_own_start_up_files_still_run(self) -> None:
        self.write("own/sitecustomize.py", "open('python-ran', 'w').close()")
        self.replay("--env", "PYTHONPATH=own", "--", sys.executable, "parcels.py")
        self.assertTrue((self.folder / "python-ran").exists())

        self.write("own.cjs", "require('fs').writeFileSync('node-ran', '')")
        self.replay("--env", "NODE_OPTIONS=--require ./own.cjs", "--", "tsx", "parcels.mts")
        self.assertTrue((self.folder / "node-ran").exists())

    def test_a_hook_that_cannot_load_is_noted_once(self) -> None:
        report = self.mcproof("check", "--only", "server/lists", "--", sys.executable, "-I", "parcels.py")
        self.assertEqual(sum(NO_HOOK in note for note in report["notes"]), 1)

        report = self.replay("--no-instrument", "--", sys.executable, "parcels.py")
        self.assertEqual((report.get("notes"), report.get("coverage")), (None, None))
        self.assertIn("--no-instrument", report["jobs"][0]["options"])

    def test_a_server_that_the_hook_stops_is_tested_without(self) -> None:
        self.write("picky.py", "import sys\nassert 'mcproof_start' not in sys.modules\nimport parcels\n")
        report = self.replay("--", sys.executable, "picky.py")
        self.assertIn("tested without", " ".join(report["notes"]))
        self.assertEqual(places(report), bugs_in(PYTHON, "a number"))

    def test_reports_point_at_the_line(self) -> None:
        formats = [word for name in ("sarif", "github", "lcov") for word in ("--report", f"{name}={name}.txt")]
        self.replay(*formats, "--", sys.executable, "parcels.py")
        ((_, line),) = bugs_in(PYTHON, "a number")
        sarif, github, lcov = ((self.folder / f"{name}.txt").read_text() for name in ("sarif", "github", "lcov"))

        self.assertIn("# behind a number", self.output)
        (result,) = (result for result in json.loads(sarif)["runs"][0]["results"] if result["level"] == "error")
        place = result["locations"][0]["physicalLocation"]
        self.assertEqual((place["artifactLocation"]["uri"], place["region"]["startLine"]), ("parcels.py", line))
        self.assertIn(f"file=parcels.py,line={line}", github)
        self.assertIn("SF:parcels.py\n", lcov)
        self.assertIn(f"DA:{line},1\nDA:{line + 1},0\n", lcov)


class Forks(Case):
    def starts(self, prelude: str = "") -> list[list[object]]:
        """For each start: whether it was a fork, its scratch folder, and what a library has kept."""
        self.write("site-packages/library.py", f"import os\nkept = []\n{prelude}")
        self.write(
            "logged.py",
            """
import json, os, sys, library, mcp.server.mcpserver
library.kept.append(1)
with open("starts", "a") as log:
    is_fork = "mcproof_fork_server" in sys.modules
    print(json.dumps([is_fork, os.environ["DATA"], sys.argv[1], library.kept]), file=log)
import parcels
""",
        )
        variables = ["--env", "PYTHONPATH=site-packages", "--env", "DATA={tmp}"]
        self.mcproof(*RESTARTS, *variables, "--", sys.executable, "logged.py", "{tmp}")
        return [json.loads(line) for line in (self.folder / "starts").read_text().splitlines()]

    def test_each_fork_has_its_own_folder_and_state(self) -> None:
        starts = self.starts()
        self.assertEqual([is_fork for is_fork, *_ in starts], [False, True, True])
        self.assertEqual(len({folder for _, folder, *_ in starts}), 3)
        for _, folder, argument, kept in starts:
            self.assertEqual((argument, kept), (folder, [1]))

    def test_a_library_that_reads_what_differs_is_imported_anew(self) -> None:
        self.assertEqual([is_fork for is_fork, *_ in self.starts("os.environ['DATA']")], [False] * 3)

    def test_a_library_with_a_thread_is_imported_anew(self) -> None:
        thread = "import threading, time\nthreading.Thread(target=time.sleep, args=[99], daemon=True).start()"
        self.assertEqual([is_fork for is_fork, *_ in self.starts(thread)], [False] * 3)

    def test_what_only_a_fork_does_fails_no_run(self) -> None:
        odd = "import sys, mcp.server.mcpserver\nif 'mcproof_fork_server' in sys.modules: print('fork', flush=True)\n"
        self.write("odd.py", odd + "import parcels\n")
        report = self.mcproof("check", "--revision", "2025-11-25", "--", sys.executable, "odd.py")

        (finding,) = (finding for finding in report["findings"] if finding["rule"].startswith("stdio/"))
        self.assertEqual(finding["level"], "advice")
        self.assertIn("only with mcproof's hook", finding["message"])
