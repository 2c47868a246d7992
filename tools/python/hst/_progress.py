"""Progress, for a caller's function or for a bar."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], object]

_WIDTH = 30


@contextlib.contextmanager
def watching(progress: Progress | bool | None) -> Iterator[Progress | None]:
    """True gives a bar on one line of the standard error, which terminals and notebooks both redraw."""
    if progress is not True:
        yield None if progress is False else progress
        return
    start, shown = time.monotonic(), ""

    def draw(done: int, total: int) -> None:
        nonlocal shown
        line = f"\r[{'#' * (_WIDTH * done // total):{_WIDTH}}] {done} of {total}, {time.monotonic() - start:.1f} s"
        if line != shown:
            shown = line
            print(line, end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if shown:
            print(file=sys.stderr)
