"""The stored rates and errors of each GPU model, and how far a measure may be from them."""

import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from statistics import median

from .results import FAILED, SKIPPED, Case, Measure, Refusal, Run, measures_from, read_json, write_json

REPEATS = 2  # Of a benchmark that seems slow.


def allowed_loss(name: str) -> float:
    """Long kernels are steady. Short ones feel the launch, and whole runs the host's cores and memory."""
    losses = {"backproject": 0.08, "forward": 0.08, "codec": 0.2, "image": 0.2, "stage": 0.2, "solve": 0.2}
    return losses.get(name.split("/")[0], 0.5)


def is_slow(name: str, measure: Measure, stored: Measure) -> bool:
    return not measure.rate >= stored.rate * (1 - allowed_loss(name))


def is_inaccurate(measure: Measure, stored: Measure) -> bool:
    if stored.error is None:
        return False
    # The constant is less than one rounding in single precision.
    return measure.error is None or not measure.error <= 1.5 * stored.error + 5e-8


def repeat_slow(
    measures: dict[str, Measure], baseline: dict[str, Measure], measure: Callable[[list[str]], dict[str, Measure]]
) -> None:
    """Noise only ever slows a benchmark down, so its best rate counts. Its first error stays."""
    for _ in range(REPEATS):
        slow = [name for name in measures if name in baseline and is_slow(name, measures[name], baseline[name])]
        if not slow:
            return
        for name, again in measure(slow).items():
            if name in slow:
                measures[name].rate = max(measures[name].rate, again.rate)


def judge(name: str, measure: Measure | None, stored: Measure | None) -> Case:
    if stored is None:
        return Case(name, SKIPPED, "it has no baseline")
    if measure is None:
        return Case(name, FAILED, "it is in the baseline, but was not measured")
    if measure.unit != stored.unit:
        return Case(name, FAILED, f"it is measured in {measure.unit}, but its baseline in {stored.unit}")
    faults = []
    if is_slow(name, measure, stored):
        faults.append(
            f"{measure.rate:.4g} {measure.unit} is {1 - measure.rate / stored.rate:.0%} below the baseline's "
            f"{stored.rate:.4g}; {allowed_loss(name):.0%} is allowed"
        )
    if is_inaccurate(measure, stored):
        error = "not a number" if measure.error is None else f"{measure.error:.2g}"
        faults.append(f"its error is {error}, and the baseline's {stored.error:.2g}")
    return Case(name, FAILED, "; ".join(faults)) if faults else Case(name)


def compare(measures: dict[str, Measure], baseline: dict[str, Measure]) -> list[Case]:
    return [judge(name, measures.get(name), baseline.get(name)) for name in measures | baseline]


def path_for(gpu: str, folder: Path) -> Path:
    return folder / ("-".join(re.findall("[a-z0-9]+", gpu.lower())) + ".json")


def load(gpu: str, folder: Path) -> dict[str, Measure] | None:
    path = path_for(gpu, folder)
    try:
        return measures_from(read_json(path)["measures"]) if path.exists() else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(f"{path} is not a baseline ({error}); restore it, or delete it and use --set-baseline") from error


def store(runs: list[Run], folder: Path) -> Path:
    """Each benchmark's median rate and largest error."""
    last = runs[-1]
    if any(run.gpu != last.gpu for run in runs):
        raise Refusal("--set-baseline: these runs are of different GPU models; give those of one")
    if any(not run.measures or run.measures.keys() != last.measures.keys() for run in runs):
        raise Refusal("--set-baseline: give runs that each measured the same benchmarks, in the step bench")
    measures = {}
    for name, measure in last.measures.items():
        samples = [run.measures[name] for run in runs]
        errors = [float(f"{sample.error:.3g}") for sample in samples if sample.error is not None]
        rate = float(f"{median(sample.rate for sample in samples):.4g}")
        measures[name] = asdict(Measure(rate, measure.unit, max(errors, default=None)))
    folder.mkdir(parents=True, exist_ok=True)
    path = path_for(last.gpu, folder)
    write_json(path, {"gpu": last.gpu, "driver": last.driver, "commit": last.commit, "measures": measures})
    return path
