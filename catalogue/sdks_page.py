"""Writes the page that lists the rules that each SDK breaks."""

import html
from itertools import groupby
from typing import Any

from releases import Release

Finding = dict[str, Any]
Found = list[tuple[Release, list[Finding]]]

INTRODUCTION = """\
# What each SDK does wrong

`catalogue/make.py` writes this page. It runs `check` and 6 s of `fuzz` on a bare server of each release, on stdio and
over HTTP. [Whose it is to fix](origins.md) says how mcproof uses the results. To see a finding for yourself, save its
reproducer, and give it to `mcproof replay --call all` with that SDK's server from `catalogue/servers`.
"""
LEVELS = ["robustness", "must", "invariant", "app", "should"]


def render(found: Found) -> str:
    page = INTRODUCTION
    for name, releases in groupby(found, key=lambda pair: pair[0].name):
        page += section(name, list(releases))
    return page


def section(name: str, found: Found) -> str:
    by_rule: dict[str, dict[str, Finding]] = {}
    for release, findings in found:
        for finding in findings:
            if finding["level"] in LEVELS:
                by_rule.setdefault(finding["rule"], {}).setdefault(release.version, finding)

    newest = {rule: list(by_version.values())[-1] for rule, by_version in by_rule.items()}
    text = f"\n## `{name}`\n\nTested: {', '.join(release.version for release, _ in found)}.\n"
    for rule in sorted(newest, key=lambda rule: (LEVELS.index(newest[rule]["level"]), rule)):
        text += item(newest[rule], list(by_rule[rule]))
    return text


def item(finding: Finding, versions: list[str]) -> str:
    steps = "".join(line for line in finding["scenario"].splitlines(keepends=True) if not line.startswith("#"))
    reproducer = f"\n```yaml\n{steps.strip()}\n```\n" if steps else ""
    return (
        f"\n<details><summary><code>{finding['rule']}</code> ({finding['level']}): {', '.join(versions)}</summary>\n\n"
        f"In {finding['revision']} on {finding['transport']}: <samp>{html.escape(finding['message'])}</samp>\n"
        f"{reproducer}\n</details>\n"
    )
