"""As much of GitHub's runner as it takes to run the scripts of action.yml."""

import platform
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from project import MCPROOF, ROOT, Project

ACTION: dict[str, Any] = yaml.safe_load((ROOT / "action.yml").read_text())
PLACEHOLDER = "OWNER/mcproof@REF"


@dataclass
class Outcome:
    status: int
    log: str
    outputs: dict[str, str]
    summary: str

    @property
    def commands(self) -> list[str]:
        """The lines of the log on which the runner would act."""
        heard = re.sub(r"^::stop-commands::(\w+)\n.*?^::\1::\n", "", self.log, flags=re.MULTILINE | re.DOTALL)
        return [line for line in heard.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def fill(text: str, context: dict[str, str]) -> str:
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], text)


def holds(condition: str, context: dict[str, str]) -> bool:
    """Reads comparisons with a string that are joined by `&&`. What has not been set is empty."""
    comparisons = [re.fullmatch(r"(\S+) (==|!=) '(\w*)'", part) for part in condition.split(" && ")]
    assert all(comparisons), condition
    return all((context.get(found[1], "") == found[3]) == (found[2] == "==") for found in comparisons if found)


def run_action(project: Project, given: dict[str, str], **variables: str) -> Outcome:
    """Unless `binary` is given as empty, the action gets the program under test. Its tag has no release."""
    inputs = {name: declared["default"] for name, declared in ACTION["inputs"].items()}
    inputs |= {"binary": str(MCPROOF), **given}
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    context |= {"github.action_repository": "owner/mcproof", "github.action_ref": "v1"}
    with tempfile.TemporaryDirectory() as temp:
        output, summary = Path(temp, "output"), Path(temp, "summary")
        summary.touch()
        runner = {
            "RUNNER_TEMP": temp,
            "RUNNER_OS": "Linux",
            "RUNNER_ARCH": "ARM64" if platform.machine() == "aarch64" else "X64",
            "GITHUB_SERVER_URL": Path(temp).as_uri(),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_WORKSPACE": str(project.folder),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
        }
        outputs: dict[str, str] = {}
        for step in ACTION["runs"]["steps"]:
            if "run" not in step or ("if" in step and not holds(step["if"], context)):
                continue

            output.write_text("")
            own = {name: fill(value, context) for name, value in step.get("env", {}).items()}
            folder = project.folder / fill(step.get("working-directory", "."), context)
            done = project.shell(step["run"], folder, **(runner | variables | own))

            for name, value in (line.split("=", 1) for line in output.read_text().splitlines()):
                outputs[name] = context[f"steps.{step.get('id')}.outputs.{name}"] = value
            if done.returncode:
                break
        return Outcome(done.returncode, done.stdout, outputs, summary.read_text())
