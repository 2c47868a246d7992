"""One HTML page that needs no other file and no script."""

import base64
from collections import Counter
from collections.abc import Iterable
from html import escape
from pathlib import Path

from . import history
from .results import FAILED, PASSED, SKIPPED, Case, Run

MOST_FAILURES = 40

STYLE = """
:root { color-scheme: light dark; --passed: #1a7f37; --failed: #cf222e; --line: #8884 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 70em; margin: 1.5em auto; padding: 0 1em }
h1 { color: white; padding: .5em .7em; border-radius: 6px; font-size: 1.5em }
h1.passed, a.passed { background: var(--passed) } h1.failed, a.failed { background: var(--failed) }
h2 { font-size: 1.2em; margin: 1.5em 0 .4em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15em .8em; text-align: right; border-bottom: 1px solid var(--line); white-space: nowrap }
th:first-child, td:first-child { text-align: left }
tr.failed { color: var(--failed); font-weight: 600 }
dl { display: grid; grid-template-columns: max-content auto; gap: .1em 1.5em } dt { opacity: .7 } dd { margin: 0 }
.gap { border-left: 4px solid #d4a72c; padding-left: .7em }
a.passed, a.failed { display: inline-block; width: .7em; height: 1.1em; margin-right: 2px; vertical-align: middle }
summary { cursor: pointer; font-weight: 600; margin-top: .5em }
pre { background: #8882; padding: .7em; white-space: pre-wrap; overflow-wrap: anywhere; max-height: 22em; overflow: auto }
figure { margin: 0 } img { width: 48em; max-width: 100%; image-rendering: pixelated }
svg { vertical-align: middle; stroke: currentColor; fill: none } circle { fill: currentColor }
"""


def table(headings: Iterable[str], rows: Iterable[tuple[bool, list[str]]]) -> str:
    """A row is whether it failed, and its cells as HTML."""
    body = "".join(
        f'<tr class="{FAILED if failed else ""}">{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>\n'
        for failed, cells in rows
    )
    return f"<table><tr>{''.join(f'<th>{heading}</th>' for heading in headings)}</tr>\n{body}</table>"


def bullets(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"


def trend(values: list[float], stored: float | None) -> str:
    """The dashes are the baseline. The height spans at least a fifth of the largest value, so noise looks flat."""
    if not values:
        return ""
    shown = values + ([] if stored is None else [stored])
    middle, span = (max(shown) + min(shown)) / 2, max(max(shown) - min(shown), max(shown) / 5) or 1

    def height(value: float) -> str:
        return f"{12 - 18 * (value - middle) / span:.1f}"

    step = 112 / max(len(values) - 1, 1)
    points = " ".join(f"{116 - step * age:.1f},{height(value)}" for age, value in enumerate(reversed(values)))
    dashes = "" if stored is None else f'<path d="M0,{height(stored)}h120" stroke-dasharray="3" opacity=".4"/>'
    return (
        f'<svg width="120" height="24"><title>{" ".join(f"{value:.3g}" for value in values)}</title>{dashes}'
        f'<polyline points="{points}"/><circle cx="116" cy="{height(values[-1])}" r="2"/></svg>'
    )


def failure(step: str, case: Case, folder: Path, is_open: bool) -> str:
    figure = ""
    if case.image and (folder / case.image).is_file():
        data = base64.b64encode((folder / case.image).read_bytes()).decode()
        figure = (
            f'<figure><img alt="The worst slice" src="data:image/png;base64,{data}"><figcaption>The worst slice: '
            "result, reference, and their difference on its own scale (red is too high, blue too low, yellow not "
            "finite).</figcaption></figure>"
        )
    return (
        f"<details{' open' if is_open else ''}><summary>{escape(step)}: {escape(case.name)}</summary>"
        f"<pre>{escape(case.message)}</pre>{figure}</details>"
    )


def failures(run: Run, folder: Path) -> str:
    failed = [(step.name, case) for step in run.steps for case in step.having(FAILED)]
    failed.sort(key=lambda entry: not entry[1].image)
    shown = "\n".join(failure(*entry, folder, i < 3) for i, entry in enumerate(failed[:MOST_FAILURES]))
    return shown + (f"<p>results.json has all {len(failed)}.</p>" if len(failed) > MOST_FAILURES else "")


def steps(run: Run) -> str:
    rows = []
    for step in sorted(run.steps, key=lambda step: (not step.having(FAILED), step.name)):
        counts = [str(len(step.having(status)) or "") for status in (PASSED, FAILED, SKIPPED)]
        rows.append((bool(step.having(FAILED)), [escape(step.name), *counts, f"{step.seconds:.0f}"]))
    reasons = Counter(case.message for step in run.steps for case in step.having(SKIPPED))
    skips = bullets(f"{count} skipped: {reason}" for reason, count in reasons.items())
    return table(("Step", "Passed", "Failed", "Skipped", "Seconds"), rows) + skips


def benchmarks(run: Run, earlier: list[Run]) -> str:
    rows, statuses = [], run.statuses()
    for name, measure in run.measures.items():
        series = [one.measures[name] for one in [*earlier, run] if one.gpu == run.gpu and name in one.measures]
        stored = (run.baseline or {}).get(name)
        cells = [
            escape(name),
            f"{measure.rate:.4g} {escape(measure.unit)}",
            f"{measure.rate / stored.rate - 1:+.1%}" if stored else "none",
            trend([one.rate for one in series], stored.rate if stored else None),
            "" if measure.error is None else f"{measure.error:.1e}",
            f"{stored.error:.1e}" if stored and stored.error is not None else "",
            trend([one.error for one in series if one.error is not None], stored.error if stored else None),
        ]
        rows.append((statuses.get(f"bench: {name}") == FAILED, cells))
    return table(("Benchmark", "Rate", "To baseline", "Trend", "Error", "Baseline", "Trend"), rows) if rows else ""


def render(run: Run, earlier: list[Run], folder: Path) -> str:
    def status(one: Run) -> str:
        return PASSED if one.passed else FAILED

    facts = {
        "GPU": run.gpu or "none",
        "Driver": run.driver or "unknown",
        "Commit": run.commit,
        "Started": run.started,
        "Seed": str(run.seed),
        "Default FFT layouts": ", ".join(run.defaults),
    }
    marks = "".join(
        f'<a class="{status(one)}" title="{escape(f"{one.started} {one.commit}: {one.verdict()}")}"></a>'
        for one in [*earlier, run]
    )
    changed = ["This is the first run that is kept."]
    if earlier:
        changed = history.changes(earlier[-1], run) or [f"Nothing, since the run of {earlier[-1].started}."]
    if len(changed) > 2 * MOST_FAILURES:
        changed[2 * MOST_FAILURES :] = [f"And {len(changed) - 2 * MOST_FAILURES} more."]
    sections = {
        "What changed": bullets(changed),
        "Failures": failures(run, folder),
        "Speed and accuracy": benchmarks(run, earlier),
        "Steps": steps(run),
    }
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
            f"<title>hst nightly: {status(run)}</title><style>{STYLE}</style>",
            f'<h1 class="{status(run)}">hst nightly · {run.verdict()}</h1><dl>',
            *(f"<dt>{label}</dt><dd>{escape(value)}</dd>" for label, value in facts.items()),
            f"<dt>Runs, oldest first</dt><dd>{marks}</dd></dl>",
            *(f'<p class="gap">{escape(gap)}</p>' for gap in run.gaps()),
            *(f"<h2>{heading}</h2>\n{content}" for heading, content in sections.items() if content),
            "</html>\n",
        ]
    )
