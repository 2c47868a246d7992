"""Runs clang-tidy on every C and C++ file of a finished build, on all cores.

Nearly all of clang-tidy's time goes into the system headers, so files with the same flags are checked in bundles.
A file is passed over if it was clean and its object file has not been rebuilt since.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
BUNDLE_SIZE = 24


@dataclass(frozen=True)
class Source:
    path: Path
    compiled: Path
    flags: tuple[str, ...]

    @property
    def stamp(self) -> Path:
        return self.compiled.with_suffix(".tidy")

    def is_known_clean(self) -> bool:
        newest = max(path.stat().st_mtime for path in (self.compiled, CONFIG))
        return self.stamp.exists() and self.stamp.stat().st_mtime > newest


def sources_of(build: Path) -> list[Source]:
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path, words = Path(entry["file"]).resolve(), shlex.split(entry["command"])
        if path.suffix in (".c", ".cpp") and path.is_relative_to(ROOT):
            output = words.index("-o")
            sources[path] = Source(path, Path(entry["directory"], words[output + 1]), tuple(words[1:output]))
    return list(sources.values())


def tidy(sources: list[Source], *options: str) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=sources[0].path.suffix) as bundle:
        bundle.writelines(f'#include "{source.path}"  // NOLINT(bugprone-suspicious-include)\n' for source in sources)
        bundle.flush()
        # The build has judged the compiler's warnings, and clang does not know all of GCC's pragmas.
        flags = [*sources[0].flags, "-w", "-ferror-limit=0"]
        call = ["clang-tidy", "--quiet", *options, bundle.name, "--", *flags]
        return subprocess.run(call, capture_output=True, text=True, check=False)


def clashing(sources: list[Source]) -> list[Source]:
    """The files that do not compile after the others, as when two have private names in common."""
    done = tidy(sources, "--checks=-*,misc-static-assert")
    if done.returncode == 0:
        return []
    named = {Path(name) for name in re.findall(r"^(.+?):\d+:\d+: error:", done.stdout, re.MULTILINE)}
    return [source for source in sources[1:] if source.path in named] or sources[len(sources) // 2 :]


def check(sources: list[Source]) -> bool:
    later: list[Source] = []
    while len(sources) > 1 and (clashes := clashing(sources)):
        sources = [source for source in sources if source not in clashes]
        later += clashes
    done = tidy(sources, f"--config-file={CONFIG}")
    if done.returncode == 0:
        for source in sources:
            source.stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return (not later or check(later)) and done.returncode == 0


def main(build: Path) -> int:
    sources = sources_of(build)
    groups: dict[tuple[str, ...], list[Source]] = defaultdict(list)
    for source in sources:
        if not source.is_known_clean():
            groups[source.flags].append(source)
    bundles = [group[at : at + BUNDLE_SIZE] for group in groups.values() for at in range(0, len(group), BUNDLE_SIZE)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, sorted(bundles, key=len, reverse=True)))
    print(f"clang-tidy: {len(sources)} files, {'all clean' if all(results) else 'with findings'}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
