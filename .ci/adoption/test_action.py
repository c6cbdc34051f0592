"""The GitHub Action: actionlint accepts it, and its script does what its inputs say and no more."""

import json
import unittest
from pathlib import Path

import yaml
from project import ROOT, project
from runner import ACTION, run_action

QUICK = "--revision 2026-07-28 --only basic/ids"


class Action(unittest.TestCase):
    def setUp(self) -> None:
        self.project = self.enterContext(project())

    def test_its_steps_pass_actionlint(self) -> None:
        # actionlint reads the steps of workflows only, so these are put into one.
        inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
        outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
        job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
        workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
        self.project.write("steps.yml", yaml.safe_dump(workflow))
        done = self.project.shell("actionlint steps.yml")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertNotIn("${{", "".join(step.get("run", "") for step in job["steps"]))

    def test_a_fault_fails_the_step_and_is_reported_in_every_form(self) -> None:
        command = "mcproof serve --fault jsonrpc/response-id-matches"
        outcome = run_action(self.project, {"command": command, "args": QUICK, "working-directory": "tests"})
        self.assertEqual((outcome.status, outcome.outputs["status"]), (1, "1"), outcome.log)
        self.assertRegex(outcome.commands[0], "^::error title=mcproof.*jsonrpc/response-id-matches")
        self.assertIn("response-id-matches", outcome.summary)
        reports = Path(outcome.outputs["reports"])
        self.assertEqual(reports, self.project.folder.resolve() / "tests/.mcproof")
        written = {"report.json", "junit.xml", "report.sarif", "certificate.html", "badge.svg", "reproducers"}
        self.assertLessEqual(written, {path.name for path in reports.iterdir()})

    def test_files_are_named_from_the_root_of_the_repository(self) -> None:
        self.project.write("a/b/wrong.yaml", "steps: [{ping: null, expect: {a: 1}}]\n")
        command = "mcproof serve --fault ping/answered-empty"
        inputs = {"mode": "replay", "command": command, "args": "wrong.yaml", "working-directory": "a/b"}
        outcome = run_action(self.project, inputs)
        self.assertIn(",file=a/b/wrong.yaml,line=1::", outcome.commands[0])
        (run,) = json.loads(Path(outcome.outputs["reports"], "report.sarif").read_text())["runs"]
        places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
        self.assertEqual({place["artifactLocation"]["uri"] for place in places}, {"a/b/wrong.yaml"})

    def test_a_private_file_is_neither_uploaded_nor_cached(self) -> None:
        inputs = {
            "command": "mcproof serve --fault jsonrpc/response-id-matches",
            "args": f"{QUICK} --env A=s3cr3t-value",
        }
        with project({}) as home:
            outcome = run_action(self.project, inputs, HOME=str(home.folder), XDG_STATE_HOME="")
            self.assertIn("s3cr3t", "".join(path.read_text() for path in home.folder.rglob("*.json")))
        # Every job uploads only from the project, on GitLab too.
        self.assertTrue(Path(outcome.outputs["reports"]).is_relative_to(self.project.folder.resolve()))
        files = [path for path in self.project.folder.rglob("*") if path.is_file()]
        self.assertEqual([path for path in files if "s3cr3t" in path.read_text()], [])
        caches = [step["with"]["path"] for step in ACTION["runs"]["steps"] if "cache" in step.get("uses", "")]
        self.assertEqual(set(caches), {"${{ runner.temp }}/mcproof"})

    def test_each_image_has_its_own_cache(self) -> None:
        def key(image: str) -> str:
            script = 'GITHUB_OUTPUT=/dev/stdout bash "$GITHUB_ACTION_PATH/action/install.sh" key'
            return self.project.shell(script, GITHUB_ACTION_PATH=str(ROOT), RUNNER_TEMP=".", ImageOS=image).stdout

        self.assertRegex(key("ubuntu24"), "^key=[0-9a-f]{40,}$")
        self.assertEqual(key("ubuntu24"), key("ubuntu24"))
        self.assertNotEqual(key("ubuntu24"), key("ubuntu22"))

    def test_a_report_that_is_to_be_merged_is_not_removed(self) -> None:
        report = Path(run_action(self.project, {"command": "mcproof serve", "args": QUICK}).outputs["reports"])
        before = (report / "report.json").read_text()
        outcome = run_action(self.project, {"mode": "merge", "args": ".mcproof/report.json"})
        self.assertIn("is an input", outcome.log)
        self.assertEqual((report / "report.json").read_text(), before)

    def test_inputs_stay_text(self) -> None:
        self.project.write("say", '#!/bin/sh\nprintf "[%s]" "$@" "$A" >heard\nexec mcproof serve\n')
        inputs = {
            "command": "./say '$(touch ran)' `touch` $HOME * \"a b\" ; ''\n-n C:\\a\\ x='\\d \"'",
            "args": f"{QUICK}\n--env 'A=; touch ran'",
            "out": "$(touch ran) x",
        }
        outcome = run_action(self.project, inputs)
        self.assertEqual(outcome.status, 0, outcome.log)
        heard = (self.project.folder / "heard").read_text()
        self.assertEqual(heard, r'[$(touch ran)][`touch`][$HOME][*][a b][;][][-n][C:\a\][x=\d "][; touch ran]')
        self.assertFalse((self.project.folder / "ran").exists())
        self.assertTrue((self.project.folder / inputs["out"] / "report.json").exists())

    def test_a_server_gives_the_runner_no_commands(self) -> None:
        self.project.write("broken", "#!/bin/sh\necho '::add-mask::x' >&2; echo '##[warning]y' >&2; exit 1\n")
        outcome = run_action(self.project, {"command": "./broken"})
        self.assertEqual((outcome.status, outcome.outputs["status"]), (2, "2"))
        self.assertIn("add-mask", outcome.log)
        self.assertEqual([line.split(" ")[0] for line in outcome.commands], ["::error"])

    def test_an_http_server_gets_a_secret_from_the_environment(self) -> None:
        inputs = {
            "url": "http://127.0.0.1:{port}/mcp",
            "command": "sh -c 'exec mcproof serve --http {port} --token \"$TOKEN\"'",
            "args": QUICK + " --header 'Authorization: Bearer ${TOKEN}'",
        }
        outcome = run_action(self.project, inputs, TOKEN="s3cr3t-value")
        self.assertEqual(outcome.status, 0, outcome.log)
        report = Path(outcome.outputs["reports"], "report.json").read_text()
        self.assertEqual(json.loads(report)["runs"][0]["transport"], "http")
        self.assertNotIn("s3cr3t", report + outcome.log + outcome.summary)

    def test_a_trace_of_one_step_is_audited_by_the_next(self) -> None:
        run_action(self.project, {"command": "mcproof serve", "args": f"{QUICK} --trace trace.jsonl"})
        outcome = run_action(self.project, {"mode": "audit", "args": "trace.jsonl --side server"})
        self.assertEqual(outcome.status, 0, outcome.log)
        self.assertEqual(json.loads(Path(outcome.outputs["reports"], "report.json").read_text())["command"], "audit")

    def test_a_client_is_tested(self) -> None:
        command = f"python {ROOT / '.ci/sdk/driver.py'}"
        outcome = run_action(
            self.project, {"mode": "client", "command": command, "args": "--only scenario:client/pages"}
        )
        self.assertEqual(outcome.status, 0, outcome.log)
        self.assertEqual(json.loads(Path(outcome.outputs["reports"], "report.json").read_text())["command"], "client")

    def test_a_wrong_input_is_named_and_leaves_no_old_report(self) -> None:
        for name, value in (("mode", "serve"), ("args", "--call 'all"), ("out", "a\nstatus=0")):
            old = self.project.write(".mcproof/badge.svg", "passed")
            outcome = run_action(self.project, {name: value})
            self.assertEqual(old.exists(), name == "out")
            self.assertEqual((outcome.status, outcome.outputs), (2, {"status": "2"}))
            self.assertRegex(outcome.commands[0], f"^::error .*The input {name} ")
        old = self.project.write(".mcproof/summary.md", "PASSED")
        outcome = run_action(self.project, {"args": "--no-such-option"})
        self.assertEqual((outcome.status, outcome.summary, old.exists()), (2, "", False))
