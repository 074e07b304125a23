"""The reports that CI services read: JUnit XML and GitHub's workflow commands."""

from __future__ import annotations

import secrets
from xml.etree import ElementTree

from .result import Case, printable
from .text import details, render_text


def render_junit(cases: list[Case]) -> str:
    errors = sum(case.verdict == "error" for case in cases)
    failures = sum(not case.passed for case in cases) - errors
    counts = {"tests": str(len(cases)), "failures": str(failures), "errors": str(errors)}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", {"name": "paddlify check", **counts})
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname="paddlify.check", name=printable(case.name))
        if case.finding is not None and (site := case.finding.original) is not None:
            element.attrib.update(file=printable(case.sources.path(0, site)), line=str(site.line))
        if case.passed:
            body = ElementTree.SubElement(element, "system-out")
        else:
            tag = "error" if case.verdict == "error" else "failure"
            body = ElementTree.SubElement(element, tag, type=case.verdict, message=printable(case.summary))
        body.text = f"{printable(case.summary)}\n\n{details(case)}".rstrip()
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _escaped(text: str, is_property: bool = False) -> str:
    text = printable(text).replace("%", "%25").replace("\n", "%0A")
    return text.replace(":", "%3A").replace(",", "%2C") if is_property else text


def _annotation(case: Case) -> str:
    properties = {"title": f"paddlify check: {case.verdict} in {case.name}"}
    if case.finding is not None:
        # The original is the one that is always in the repository.
        side, site = (0, case.finding.original) if case.finding.original else (1, case.finding.converted)
        if site is not None:
            properties.update(file=case.sources.path(side, site), line=str(site.line))
    listed = ",".join(f"{name}={_escaped(value, is_property=True)}" for name, value in properties.items())
    message = _escaped(f"{case.summary}\n\n{details(case)}".rstrip())
    return f"::{'warning' if case.passed else 'error'} {listed}::{message}\n"


def render_github(cases: list[Case]) -> str:
    # The readable report quotes the program, so the runner is told to take nothing in it for a command.
    token = secrets.token_hex(16)
    annotations = "".join(_annotation(case) for case in cases if case.verdict not in ("match", "recorded"))
    return f"::stop-commands::{token}\n{render_text(cases)}::{token}::\n{annotations}"
