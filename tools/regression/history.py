"""The runs that are kept, one folder each, and what differs from one to the next."""

import re
import shutil
import sys
from pathlib import Path

from .baseline import allowed_loss
from .results import FAILED, PASSED, Refusal, Run, load_run


def new_folder(out: Path, started: str) -> Path:
    stamp = re.sub("[^0-9TZ]", "", started)
    (out / "runs").mkdir(parents=True, exist_ok=True)
    taken = [int(folder.name.partition("-")[2]) for folder in folders(out) if folder.name.startswith(stamp)]
    folder = out / "runs" / f"{stamp}-{max(taken, default=0) + 1:02}"
    folder.mkdir()
    return folder


def folders(out: Path) -> list[Path]:
    """Oldest first. Anything else that lies there is not the suite's."""
    return sorted(path for path in (out / "runs").iterdir() if re.fullmatch(r"\d{8}T\d{6}Z-\d+", path.name))


def load(out: Path) -> list[Run]:
    runs = []
    for path in (folder / "results.json" for folder in folders(out)):
        try:
            runs += [load_run(path)] if path.exists() else []
        except Refusal as error:
            print(f"warning: {error}; it is left out of the trends", file=sys.stderr)
    return runs


def prune(out: Path, keep: int) -> None:
    for folder in folders(out)[:-keep]:
        shutil.rmtree(folder)


def changes(before: Run, run: Run) -> list[str]:
    lines = []
    for label, key in ("GPU", "gpu"), ("Driver", "driver"), ("Commit", "commit"):
        if getattr(before, key) != getattr(run, key):
            lines.append(f"{label}: {getattr(before, key) or 'none'} → {getattr(run, key) or 'none'}")
    lines += [f"New commit: {commit}" for commit in run.commits]
    old = before.statuses()
    for name, status in run.statuses().items():
        if (old.get(name), status) in ((PASSED, FAILED), (None, FAILED), (FAILED, PASSED)):
            lines.append(f"{'Now fails' if status == FAILED else 'Passes again'}: {name}")
    for name, measure in run.measures.items():
        if before.gpu == run.gpu and name in before.measures:
            gain = measure.rate / before.measures[name].rate - 1
            if abs(gain) > allowed_loss(name):
                lines.append(f"Rate {gain:+.0%}: {name}")
    return lines
