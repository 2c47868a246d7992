"""Checks that every source file lies in a known folder, and includes only its own folder and those before it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Folders that are joined by a comma may not include each other.
ORDER = {
    "filters": "include base device geometry codec,median,integrate,project stages axis,solve motion cpu",
    "cuda": "runtime stages,project,codec,median,integrate backend",
    "engine": "include settings devices,phantom references job methods,pipeline plan survey run axis,images,live,tune "
    "motion api stitch c_api",
    "io": "include base hdf5,codecs read/storage read/input read/folders read/layouts read/scan "
    "write/record write/formats write/publish picture phantom,images,jobs ranks",
    "tools": ".",
    "tests": ".",
}
STEPS = [[ROOT / layer / name for name in step.split(",")] for layer, order in ORDER.items() for step in order.split()]
RANKS = {folder: rank for rank, step in enumerate(STEPS) for folder in step}


def folder_of(path: Path) -> Path | None:
    return next((parent for parent in path.parents if parent in RANKS), None)


def faults_of(path: Path) -> list[str]:
    own = folder_of(path)
    if own is None:
        return ["lies in no folder of the order in tools/layers.py"]
    faults = []
    for name in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE):
        other = folder_of(next(ROOT.glob(f"*/include/{name}"), ROOT / name))
        if other is None or (other != own and RANKS[other] >= RANKS[own]):
            faults.append(f"includes {name}, which does not come before {own.relative_to(ROOT)}/")
    return faults


def main() -> int:
    sources = [
        path
        for layer in ORDER
        for path in sorted((ROOT / layer).rglob("*"))
        if path.suffix in (".c", ".h", ".cpp", ".hpp", ".cu", ".cuh")
    ]
    faults = [f"error: {path.relative_to(ROOT)} {fault}" for path in sources for fault in faults_of(path)]
    print("\n".join(faults) or f"layers: {len(sources)} files, all in order")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
