"""JUnit XML: read from Catch2 and pytest, and written for the whole run."""

import re
from pathlib import Path
from xml.etree import ElementTree

from .results import FAILED, SKIPPED, Case, Run

MESSAGE_CHARACTERS = 6000


def shortened(text: str) -> str:
    """A sanitizer's first finding tells most, and a traceback's last line."""
    half = MESSAGE_CHARACTERS // 2
    return text if len(text) <= MESSAGE_CHARACTERS else f"{text[:half]}\n[...]\n{text[-half:]}"


def read_cases(path: Path) -> list[Case]:
    """No cases if the program died before it finished the file."""
    try:
        tree = ElementTree.parse(path)
    except (OSError, ElementTree.ParseError):
        return []
    cases = []
    for element in tree.iter("testcase"):
        module = element.get("classname", "").rpartition(".")[2]
        name = (f"{module}.py::" if module.startswith("test_") else "") + element.get("name", "")
        case = Case(name, seconds=float(element.get("time") or 0))
        if faults := element.findall("failure") + element.findall("error"):
            texts = [(fault.text or fault.get("message") or "").strip() for fault in faults]
            case.status, case.message = FAILED, shortened("\n\n".join(texts))
        elif (skip := element.find("skipped")) is not None:
            case.status, case.message = SKIPPED, skip.get("message") or skip.text or ""
        if (image := element.find("properties/property[@name='image']")) is not None:
            case.image = image.get("value", "")
        cases.append(case)
    return cases


def legal(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def write(run: Run, path: Path) -> None:
    root = ElementTree.Element("testsuites", name="hst nightly", time=f"{run.seconds:.1f}")
    for step in run.steps:
        counts = {"tests": step.cases, "failures": step.having(FAILED), "skipped": step.having(SKIPPED)}
        suite = ElementTree.SubElement(root, "testsuite", name=step.name, time=f"{step.seconds:.1f}")
        suite.attrib |= {key: str(len(cases)) for key, cases in counts.items()}
        properties = ElementTree.SubElement(suite, "properties")
        for key in "commit", "gpu", "driver", "seed":
            ElementTree.SubElement(properties, "property", name=key, value=legal(str(getattr(run, key))))
        for case in step.cases:
            element = ElementTree.SubElement(
                suite, "testcase", classname=step.name, name=legal(case.name), time=f"{case.seconds:.3f}"
            )
            if tag := {FAILED: "failure", SKIPPED: "skipped"}.get(case.status):
                text = legal(case.message)
                ElementTree.SubElement(element, tag, message=text.partition("\n")[0]).text = text
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
