"""What is being tested: the commit, the driver and the builds."""

import re
import subprocess
from pathlib import Path

from .results import Refusal
from .steps import PROGRAMS, ROOT


def output_of(*command: str | Path) -> str:
    """Nothing if the program is missing or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def commit() -> str:
    return output_of("git", "-C", ROOT, "describe", "--always", "--dirty", "--exclude=*").strip() or "unknown"


def commits_between(old: str, new: str) -> list[str]:
    span = "..".join(name.removesuffix("-dirty") for name in (old, new))
    return output_of("git", "-C", ROOT, "log", "--format=%h %s", "-n", "50", "--end-of-options", span).splitlines()


def driver() -> str:
    return output_of("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader").partition("\n")[0].strip()


def builds_by_default(folders: list[Path]) -> dict[str, Path]:
    """Each folder of programs under the FFT layout that its hst-recon names as its default."""
    builds: dict[str, Path] = {}
    for folder in folders:
        if missing := [program for program in PROGRAMS if not (folder / program).is_file()]:
            raise Refusal(f"{folder} lacks {', '.join(missing)}; give the bin folder of a build with -DHST_TESTS=ON")
        recon = folder.resolve() / "hst-recon"
        found = re.search(r"`--fft-layout [^`]*` \| `(\w+)`", output_of(recon, "--reference"))
        if not found:
            raise Refusal(f"{recon} --reference does not work here; run it to see why")
        if found[1] in builds:
            raise Refusal(f"{builds[found[1]]} and {folder} have the same HST_FILTER2; give one of each, or only one")
        builds[found[1]] = folder.resolve()
    return builds
