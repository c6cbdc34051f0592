"""Every command, file and job in the README and the guides is run as it is written.

Each page runs from top to bottom in one folder. For a guide that folder is empty but for the server that it names.
A fuzzer is given few steps, and a URL on localhost becomes that of a server which the test has started.
"""

import re
import shlex
import shutil
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from project import FILES, GUIDES, MCPROOF, PAGES, ROOT, SERVERS, Block, Project, blocks, hurried, project
from runner import PLACEHOLDER, fill, run_action

# These are run by `.ci/run rust`, by CI itself, by `.ci/run install` and by test_packages.py.
RUN_ELSEWHERE = ("cargo test --workspace", ".ci/run", "cargo install ", "python3 packaging/build.py")


class Docs(unittest.TestCase):
    def setUp(self) -> None:
        serve = [str(MCPROOF), "serve", "--http", "0"]
        server = self.enterContext(subprocess.Popen(serve, stderr=subprocess.PIPE, text=True))
        self.addCleanup(server.terminate)
        assert server.stderr
        self.url = server.stderr.readline().split()[-1]

    def test_each_page(self) -> None:
        # They mostly wait.
        with ThreadPoolExecutor(4) as pool:
            for page, followed in [(page, pool.submit(self.follow, page)) for page in PAGES]:
                with self.subTest(page=page.name):
                    followed.result()

    def test_each_command_has_examples_that_it_accepts(self) -> None:
        overview = subprocess.check_output([MCPROOF, "--help"], text=True)
        commands = re.findall(r"^  ([a-z]+)  ", overview.split("Commands:")[1].split("Options:")[0], re.MULTILINE)
        self.assertIn("check", commands)
        for command in set(commands) - {"help"}:
            with self.subTest(command=command):
                text = subprocess.check_output([MCPROOF, command, "--help"], text=True)
                self.assertRegex(text, f"\nExamples?:\n.*mcproof {command}")
                for options in re.findall(
                    rf"mcproof ({command}\b.*?)(?: -- | > |\)|$)", text.split("\nExample")[1], re.MULTILINE
                ):
                    # The words before --help are read first.
                    subprocess.check_output([MCPROOF, *shlex.split(options), "--help"])

    def follow(self, page: Path) -> None:
        servers = {name: text for name, text in SERVERS.items() if name in page.read_text()}
        with project(servers if page in GUIDES else FILES) as made:
            for block in blocks(page):
                if block.file:
                    made.write(block.file, block.text)
                if block.language == "sh":
                    for line in block.text.splitlines():
                        self.type_in(made, line)
                elif block.language == "rust":
                    self.assertIn(block.text, (ROOT / "harness/tests/conformance.rs").read_text())
                elif block.file == ".gitlab-ci.yml":
                    self.run_on_gitlab(made, block)
                elif block.file and block.file.startswith(".github"):
                    self.run_on_github(made, block)

    def type_in(self, made: Project, line: str) -> None:
        if line.startswith(RUN_ELSEWHERE):
            return
        command = hurried(line).replace("http://localhost:8000/mcp", self.url)
        self.assertNotIn("://", command.replace(self.url, "").replace("http://127.0.0.1:{port}", ""))
        done = made.shell(command, ROOT if line.startswith("cargo ") else None)
        self.assertEqual(done.returncode, 1 if "--fault" in line else 0, f"{line}\n{done.stdout}")
        for path in re.findall(r"--report \w+=(\S+)", line):
            self.assertGreater((made.folder / path).stat().st_size, 0)

    def run_on_gitlab(self, made: Project, block: Block) -> None:
        self.type_in(made, f"check-jsonschema --builtin-schema vendor.gitlab-ci {block.file}")
        (made.folder / ".tools/bin").mkdir(parents=True)
        (made.folder / ".tools/bin/mcproof").symlink_to(MCPROOF)
        for job in yaml.safe_load(block.text).values():
            for line in job["script"]:
                self.type_in(made, line)
            for path in [*job["artifacts"]["paths"], *job["artifacts"].get("reports", {}).values()]:
                self.assertTrue((made.folder / path).exists(), path)

    def run_on_github(self, made: Project, block: Block) -> None:
        # As a local action, its metadata and the inputs that it is given are checked too.
        made.write(str(block.file), block.text.replace(PLACEHOLDER, "./"))
        shutil.copy(ROOT / "action.yml", made.folder)
        self.type_in(made, "git init --quiet && actionlint")
        for job in yaml.safe_load(block.text)["jobs"].values():
            (step,) = (step for step in job["steps"] if step.get("uses") == PLACEHOLDER)
            for shard in job.get("strategy", {}).get("matrix", {}).get("shard", [1]):
                context = {"github.run_id": "17000000000", "matrix.shard": str(shard)}
                inputs = {name: hurried(fill(value, context)) for name, value in step["with"].items()}
                outcome = run_action(made, inputs)
                self.assertEqual(outcome.status, 0, outcome.log)
                self.assertNotEqual(outcome.summary, "")
                # A later job finds each artifact in a folder of its name.
                shutil.move(outcome.outputs["reports"], made.folder / inputs.get("artifact", "mcproof"))
