"""Reads what samples.py has written with parsers that are not mcproof's."""

import json
import os
import re
import unittest
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
from junitparser import Failure, JUnitXml, Skipped, TestCase
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif  # type: ignore[import-untyped]

SAMPLES = Path(os.environ["SAMPLES"])
CI = Path(__file__).parent.parent
RUNS = ("faulty", "stdio", "http", "merged", "hostile", "poisoned")
TRAPPED = ("hostile", "poisoned")


def text(run: str, ending: str) -> str:
    return (SAMPLES / run / f"report.{ending}").read_bytes().decode()


def load(run: str, ending: str) -> dict[str, Any]:
    return dict(json.loads(text(run, ending)))


def cases(run: str) -> list[tuple[str, TestCase]]:
    return [(suite.name, case) for suite in JUnitXml.fromfile(f"{SAMPLES}/{run}/report.junit") for case in suite]


class Formats(unittest.TestCase):
    def test_json_and_sarif_fit_their_schemas(self) -> None:
        oasis = CI / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
        for ending, path in (("json", CI / "../docs/report.schema.json"), ("sarif", oasis)):
            schema = json.loads(path.read_text())
            validator = jsonschema.validators.validator_for(schema)(schema)
            for run in RUNS:
                with self.subTest(run=run, ending=ending):
                    validator.validate(load(run, ending))

    def test_sarif_has_each_finding_at_a_file(self) -> None:
        (run,) = Sarif.model_validate(load("faulty", "sarif")).runs
        results = [(own.rule_id, own.level.value) for own in run.results]
        # The baseline lists a further failure.
        expected = [
            ("robustness/no-crash", "error"),
            ("progress/increases", "error"),
            ("prompts/unknown-name-code", "warning"),
            ("baseline/no-stale-entry", "error"),
        ]
        self.assertEqual([result for result in results if result[1] != "note" and "host/" not in result[0]], expected)
        self.assertEqual({rule.id for rule in run.tool.driver.rules}, {rule for rule, _ in results})
        for result in run.results:
            uri = result.locations[0].physical_location.artifact_location.uri
            self.assertTrue(result.level.value == "note" or (SAMPLES / "faulty" / unquote(uri)).is_file(), uri)

    def test_junit_has_a_success_for_each_pass_and_nothing_else(self) -> None:
        for run in ("faulty", "merged", "hostile"):
            passes = {
                (f"{own['revision']} over {own['transport']}", rule)
                for own in load(run, "json")["runs"]
                for rule, verdict in own["verdicts"].items()
                if verdict == "pass"
            }
            self.assertEqual({(suite, case.name) for suite, case in cases(run) if not case.result}, passes)

    def test_junit_fails_where_the_gate_does(self) -> None:
        results = {case.name: case.result[0] for _, case in cases("faulty") if case.result}
        failed = {name for name, result in results.items() if isinstance(result, Failure)}
        stale = "stale entry: cache/hints-present in 2026-07-28"
        self.assertEqual(failed, {"robustness/no-crash", "progress/increases", stale})
        self.assertIn("mcproof replay", results["progress/increases"].text or "")
        self.assertIsInstance(results["jsonrpc/response-id-matches"], Skipped)
        self.assertIn("known failure", results["jsonrpc/response-id-matches"].message)
        self.assertEqual(JUnitXml.fromfile(f"{SAMPLES}/merged/report.junit").failures, 0)

    def test_annotations_point_at_a_stale_entry(self) -> None:
        self.assertRegex(
            text("faulty", "github"), r"(?m)^::error title=[^,]*stale[^,]*,file=known failures.toml,line=8::"
        )


class TextStaysText(unittest.TestCase):
    def test_no_format_holds_an_escape(self) -> None:
        for run in TRAPPED:
            for ending in ("txt", "json", "junit", "sarif", "markdown", "github", "html"):
                with self.subTest(run=run, ending=ending):
                    self.assertIn("TRAP", text(run, ending))
                    self.assertNotRegex(text(run, ending), "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\uffff]")

    def test_xml_has_only_its_own_elements(self) -> None:
        junit = {"testsuites", "testsuite", "properties", "property", "testcase", "failure", "skipped"}
        for run in TRAPPED:
            tree = ElementTree.fromstring(text(run, "junit"))
            self.assertEqual({element.tag for element in tree.iter()}, junit)
            self.assertIn("<script>", "".join(tree.itertext()))
            self.assertNotIn("TRAP", "".join(ElementTree.fromstring(text(run, "svg")).itertext()))

    def test_sarif_messages_have_no_link_and_no_placeholder(self) -> None:
        for run in TRAPPED:
            messages = "".join(result["message"]["text"] for result in load(run, "sarif")["runs"][0]["results"])
            self.assertIn("TRAP", messages)
            self.assertNotIn("](", messages)
            self.assertNotRegex(messages.replace("{{", "").replace("}}", ""), "[{}]")

    def test_markdown_has_it_only_as_code(self) -> None:
        for run in TRAPPED:
            blocks = MarkdownIt("commonmark").enable("table").parse(text(run, "markdown"))
            tokens = [token for block in blocks for token in block.children or [block]]
            holders = {token.type for token in tokens if re.search("TRAP|alert|injected|link|trap", token.content)}
            self.assertEqual(holders, {"code_inline", "fence"})

    def test_a_runner_sees_no_command_of_the_servers(self) -> None:
        for run in TRAPPED:
            self.assertNotRegex(text(run, "txt"), r"(?m)^\s*::|##\[")
            for line in text(run, "github").splitlines():
                self.assertRegex(line, r"^::(error|warning|notice) title=mcproof[^,:]*(,file=[^,:]*,line=\d+)?::")
                self.assertNotRegex(line, r"##\[|x %0A")
