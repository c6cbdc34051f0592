"""Writes every format for a few runs, as FOLDER/RUN/report.FORMAT, for the tests beside this file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from hostile import TRAP

HERE = Path(__file__).resolve().parent
ENDINGS = {"badge": "svg", **{name: name for name in ("json", "junit", "sarif", "markdown", "github", "html")}}
FAULTS = ["progress/increases", "jsonrpc/response-id-matches", "robustness/no-crash", "prompts/unknown-name-code"]
BASELINE = """format = 1

[[known]]
rule = "jsonrpc/response-id-matches"
revision = "2026-07-28"
reason = "The SDK's fault"

[[known]]
rule = "cache/hints-present"
revision = "2026-07-28"
"""
# Members that hold one of a few words, and no text of a server's.
WORDS = {"level", "fail_on", "revision", "revisions", "transport", "transports", "direction", "outcome", "side"}
WORDS |= {"origin", "hosts"}


def poison(value: object) -> object:
    """Puts the trap in every text and every name of a tool."""
    if isinstance(value, list):
        return [poison(item) for item in value]
    if not isinstance(value, dict):
        return f"{value}{TRAP}" if isinstance(value, str) else value
    members = {key: member if key in {*WORDS, "verdicts"} else poison(member) for key, member in value.items()}
    if "successes" in str(members.get("tools")):
        members["tools"] = {TRAP: {"calls": 1, "successes": 0}}
    return members


def main(mcproof: str, root: Path) -> None:
    def run(name: str, status: int, words: list[str], files: dict[str, str]) -> None:
        folder = root / name
        folder.mkdir(parents=True)
        for file, text in files.items():
            (folder / file).write_text(text)
        reports = [f"--report={kind}=report.{ending}" for kind, ending in ENDINGS.items()]
        done = subprocess.run([mcproof, words[0], *reports, *words[1:]], cwd=folder, capture_output=True, check=False)
        (folder / "report.txt").write_bytes(done.stdout)
        assert done.returncode == status, done

    def read(name: str) -> dict[str, object]:
        return dict(json.loads((root / name / "report.json").read_text()))

    shutil.rmtree(root, ignore_errors=True)
    faults = [f"--fault={fault}" for fault in FAULTS]
    options = ["--revision=2026-07-28", "--call=report", "--baseline=known failures.toml"]
    run("faulty", 1, ["check", *options, "--", mcproof, "serve", *faults], {"known failures.toml": BASELINE})
    run("stdio", 0, ["check", "--revision=all", "--", mcproof, "serve"], {})
    url = "--url=http://127.0.0.1:{port}/mcp"
    run("http", 0, ["check", "--revision=all", url, "--", mcproof, "serve", "--http={port}"], {})
    run("merged", 0, ["merge", "../stdio/report.json", "../http/report.json"], {})
    run("hostile", 1, ["check", "--revision=2025-11-25", "--call=all", "--", sys.executable, f"{HERE}/hostile.py"], {})
    every_part = json.loads((HERE / "../../reports/tests/sample.json").read_text())
    report = {**read("faulty"), "scenarios": every_part["scenarios"], "fuzz": every_part["fuzz"], "notes": [""]}
    run("poisoned", 1, ["merge", "source.json"], {"source.json": json.dumps(poison(report))})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
