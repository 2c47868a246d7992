"""What a reconstruction did."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class _Reported(NamedTuple):
    device: str
    projector: str
    center: float
    tilt: float
    roll: float
    units: str
    shape: tuple[int, ...]
    scaling_factor: float
    offset: float
    best: float | None
    warnings: list[str]
    seconds: dict[str, float]


class Report(_Reported):
    """What a reconstruction did. For an integer volume, value = stored * scaling_factor + offset.

    A solver also gives `residuals`, the start's first, and tv its `strength`. These, a cone's `source_distance`, a
    helix's `pitch` and the `rotation` are not part of the tuple. Nor are the `shifts` that were undone, as (column,
    row) for each projection; the middle `series_angles` and `series_times` of the windows of a series, whose `shape`
    has the time in front; and the `stitch_offsets`. The first and the last can be given back as settings.
    A `sweep` has its values, and their `scores` where they can be judged. A compressed volume has its `tolerance`.
    """

    residuals: Sequence[float] = ()
    strength: float | None = None
    source_distance: float | None = None
    pitch: float = 0
    rotation: str = "forward"
    shifts: Sequence[tuple[float, float]] = ()
    series_angles: Sequence[float] = ()
    series_times: Sequence[float] = ()
    stitch_offsets: str = ""
    sweep: Sequence[float] = ()
    scores: Sequence[float] = ()
    tolerance: float | None = None


def report_of(values: tuple[Any, ...]) -> Report:
    fields = len(Report._fields)
    report = Report(*values[:fields])
    report.residuals, report.strength, report.source_distance, report.pitch, report.rotation, *more = values[fields:]
    report.shifts, report.series_angles, report.series_times, report.stitch_offsets, *more = more
    report.sweep, report.scores, report.tolerance = more
    return report
