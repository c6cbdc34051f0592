"""Runs mcproof on a bare server of each SDK, and writes `reports/src/origin/catalogue.json` and `docs/sdks.md`.

    python3 catalogue/make.py MCPROOF

It needs uv, npm, cargo and go. A run whose report is in `target/catalogue` is not repeated.
"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sdks_page
from releases import HERE, Release, read

ROOT = HERE.parent
WORK = ROOT / "target/catalogue"
CHECK = ["check"]
FUZZ = ["fuzz", "--seed", "1", "--time", "6s"]
# These rules are about the bare server's own tools, the speed of the machine, or a setting that any author can make.
NOT_ABOUT_SDK = ("design/", "host/", "http/origin-validated")
# On a low-level server the author checks a tool's arguments, and words the refusal.
WORDED_BY_AUTHOR = ("jsonrpc/error-message-concise", "invalid-arguments")

Json = dict[str, Any]


@dataclass
class Reports:
    high: list[Json]
    low: list[Json]
    careless: list[Json]


def report_of(release: Release, name: str, verb: list[str], target: list[str]) -> Json:
    folder = release.folder(WORK)
    path = folder / name / "report.json"
    if not path.exists():
        print(release.name, release.version, name, flush=True)
        if not any(folder.glob("*/report.json")):
            release.install(WORK)

        command = [sys.argv[1], *verb, "--call", "all", "--out", name, "--report", f"json={path}", *target]
        quiet = {**os.environ, "FASTMCP_CHECK_FOR_UPDATES": "off"}
        done = subprocess.run(command, cwd=folder, env=quiet, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            path.unlink(missing_ok=True)
            sys.exit(done.stdout + done.stderr)

    report: Json = json.loads(path.read_text())
    report["findings"] = [finding for finding in report["findings"] if not finding["rule"].startswith(NOT_ABOUT_SDK)]
    for finding in report["findings"]:
        finding["transport"] = report["runs"][0]["transport"]
        finding["scenario"] = (folder / finding["reproducer"]).read_text() if finding.get("reproducer") else ""
    return report


def reports_of(release: Release) -> Reports:
    reports = Reports([], [], [])
    if release.high:
        on_stdio = ["--", *release.command(release.high)]
        on_http = ["--url", "http://127.0.0.1:{port}/mcp", *on_stdio, "{port}"]
        for verb in (CHECK, FUZZ):
            reports.high.append(report_of(release, f"{verb[0]}-stdio", verb, on_stdio))
            reports.high.append(report_of(release, f"{verb[0]}-http", verb, on_http))

    if release.low:
        on_stdio = ["--", *release.command(release.low)]
        reports.low.append(report_of(release, "low", CHECK, on_stdio))
        reports.careless.append(report_of(release, "careless", CHECK, [*on_stdio, "careless"]))
    return reports


def findings(reports: list[Json]) -> list[Json]:
    return [finding for report in reports for finding in report["findings"]]


def kind(finding: Json) -> tuple[str, str]:
    return finding["rule"], finding["trigger"]


def entry(release: Release, reports: Reports, broken_anywhere: set[str]) -> Json:
    """What a careless author's server shows, and a careful one's does not, is also in an author's power."""
    avoidable = {kind(finding) for finding in findings(reports.careless)} - set(map(kind, findings(reports.low)))
    avoidable.add(WORDED_BY_AUTHOR)
    correct = reports.high + reports.low

    faults = {}
    for finding in findings(correct):
        fault = {member: finding.get(member, []) for member in ("rule", "trigger", "message", "subjects")}
        faults[*kind(finding), finding["message"]] = {**fault, "may_be_own": kind(finding) in avoidable}

    verdicts: dict[tuple[str, str, str], set[str]] = {}
    runs = [run for report in correct for run in report["runs"]]
    for run in runs:
        for rule in broken_anywhere & run["verdicts"].keys():
            verdicts.setdefault((rule, run["revision"], run["transport"]), set()).add(run["verdicts"][rule])

    # The refusals of a low-level server are partly in its author's words.
    worded = [run for report in reports.high or reports.low for run in report["runs"]]
    return {
        "name": release.name,
        "version": release.version,
        "line": release.line,
        "language": release.language,
        "wordings": sorted({wording for run in worded for wording in run.get("wordings", [])}),
        "faults": [faults[key] for key in sorted(faults)],
        "passes": sorted(key for key, seen in verdicts.items() if "pass" in seen and "fail" not in seen),
    }


def render(entries: list[Json]) -> str:
    """With a line for each member and each fault, so that a diff can be read."""

    def member(name: str, value: object) -> str:
        return f'  "{name}": ' + json.dumps(value).replace('{"rule"', '\n    {"rule"').replace(" \n", "\n")

    blocks = [",\n".join(member(*pair) for pair in each.items()) for each in entries]
    return "[{\n" + "\n}, {\n".join(blocks) + "\n}]\n"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.argv[1] = str(Path(sys.argv[1]).resolve())

    tested = [(release, reports_of(release)) for release in read()]
    found = [(release, findings(reports.high + reports.low)) for release, reports in tested]

    entries = []
    for release, reports in tested:
        broken = {finding["rule"] for other, its in found if other.line == release.line for finding in its}
        entries.append(entry(release, reports, broken))

    (ROOT / "reports/src/origin/catalogue.json").write_text(render(entries))
    (ROOT / "docs/sdks.md").write_text(sdks_page.render(found))


main()
