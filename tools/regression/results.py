"""The record of one run, and its JSON form."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

FORMAT = 1
PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"


class Refusal(Exception):
    """A wrong call or file. Its text is all that the user needs."""


@dataclass
class Case:
    name: str
    status: str = PASSED
    message: str = ""
    seconds: float = 0
    image: str = ""  # A PNG file, relative to the run's folder.


@dataclass
class Step:
    name: str
    cases: list[Case]
    seconds: float = 0

    def having(self, status: str) -> list[Case]:
        return [case for case in self.cases if case.status == status]


@dataclass
class Measure:
    rate: float
    unit: str
    error: float | None = None  # Against double precision.


@dataclass
class Run:
    started: str
    commit: str
    seed: int
    gpu: str = ""
    driver: str = ""
    defaults: list[str] = field(default_factory=list)  # Of --fft-layout, in the builds that were tested.
    left_out: list[str] = field(default_factory=list)  # Steps that were not asked for.
    commits: list[str] = field(default_factory=list)  # Since the run before.
    seconds: float = 0
    steps: list[Step] = field(default_factory=list)
    measures: dict[str, Measure] = field(default_factory=dict)
    baseline: dict[str, Measure] | None = None

    def statuses(self) -> dict[str, str]:
        return {f"{step.name}: {case.name}": case.status for step in self.steps for case in step.cases}

    def count(self, status: str) -> int:
        return sum(len(step.having(status)) for step in self.steps)

    @property
    def passed(self) -> bool:
        return self.count(FAILED) == 0 and self.count(PASSED) > 0

    def verdict(self) -> str:
        counts = ", ".join(f"{self.count(status)} {status}" for status in (PASSED, FAILED, SKIPPED))
        return f"{'Passed' if self.passed else 'FAILED'}: {counts}, in {self.seconds:.0f} s"

    def gaps(self) -> list[str]:
        """What a pass does not vouch for."""
        gaps = []
        if self.measures and self.baseline is None:
            gaps.append(f"There is no baseline for {self.gpu}, so speed and accuracy were measured but not judged.")
        if len(self.defaults) == 1:
            gaps.append(f"Only a build whose default FFT layout is {self.defaults[0]} was tested.")
        if self.left_out:
            gaps.append(f"These steps were left out: {', '.join(self.left_out)}.")
        return gaps


def write_json(path: Path, content: dict[str, Any]) -> None:
    partial = path.with_name(path.name + ".partial")
    partial.write_text(json.dumps({"format": FORMAT, **content}, indent=1) + "\n")
    partial.replace(path)


def read_json(path: Path) -> dict[str, Any]:
    content = json.loads(path.read_bytes())
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise ValueError(f"its format is not {FORMAT}")
    return content


def measures_from(entries: dict[str, Any]) -> dict[str, Measure]:
    return {name: Measure(**entry) for name, entry in entries.items()}


def save_run(run: Run, path: Path) -> None:
    write_json(path, {"passed": run.passed, **asdict(run)})


def load_run(path: Path) -> Run:
    try:
        fields = read_json(path)
        del fields["passed"]
        fields["steps"] = [Step(**step | {"cases": [Case(**c) for c in step["cases"]]}) for step in fields["steps"]]
        fields["measures"] = measures_from(fields["measures"])
        fields["baseline"] = fields["baseline"] and measures_from(fields["baseline"])
        return Run(**fields)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(f"{path} is not the results.json of a run: {error}") from error
