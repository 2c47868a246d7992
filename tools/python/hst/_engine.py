"""Whole scans, the median and min/max."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, Unpack

from . import _native
from ._keywords import FileSettings, Settings
from ._settings import Path, given_pairs, pairs
from ._support import (
    Array,
    Stream,
    as_angles,
    as_input,
    dtype_name,
    empty_like,
    exported,
    exported_output,
    gpu_of,
    stream_address,
    warn_of_unused_stream,
)

Progress: TypeAlias = Callable[[int, int], object]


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


def _report_of(values: tuple[Any, ...]) -> Report:
    fields = len(Report._fields)
    report = Report(*values[:fields])
    report.residuals, report.strength, report.source_distance, report.pitch, report.rotation, *more = values[fields:]
    report.shifts, report.series_angles, report.series_times, report.stitch_offsets = more
    return report


class Engine:
    """An open device that keeps its buffers and plans from call to call. It serves one call at a time.

    A GPU works on `stream`, if there is one. `report` is that of the last reconstruction.
    """

    def __init__(self, *, stream: Stream = None, **settings: Unpack[Settings]) -> None:
        self._address = stream_address(stream)
        self._native = _native.Engine(pairs(settings), self._address)
        self._stream = stream  # It must live as long.
        warn_of_unused_stream(self._address, self.device)
        self.report: Report | None = None

    @property
    def device(self) -> str:
        """Where it computes: cpu or cuda:N."""
        return self._native.device()

    def configure(self, **settings: Unpack[Settings]) -> None:
        """Changes these settings for the calls that follow. The device and the threads cannot change."""
        self._native.configure(pairs(settings))

    def reconstruct(
        self,
        projections: Array,
        angles: Array,
        *,
        flats: Array = None,
        darks: Array = None,
        out: Array = None,
        progress: Progress | None = None,
    ) -> Array:
        """Like `hst.reconstruct`, with this engine's settings."""
        projections, degrees = as_input("projections", projections, (3,)), as_angles(angles)
        flats = None if flats is None else as_input("flats", flats, (2, 3))
        darks = None if darks is None else as_input("darks", darks, (2, 3))

        def scan() -> tuple[object, object, object, object]:
            return (
                exported(projections, self._address),
                degrees,
                exported(flats, self._address),
                exported(darks, self._address),
            )

        # Made before the plan, which takes the memory that is then free.
        volume = (
            empty_like(projections, self._native.volume_shape(*scan()), self._native.dtype()) if out is None else out
        )

        def allocate(shape: tuple[int, ...]) -> object:
            nonlocal volume
            if out is None and tuple(volume.shape) != shape:  # A series, or a half acquisition by its centre.
                volume = None
                volume = empty_like(projections, shape, self._native.dtype())
            return exported_output(volume, self._address)

        self.report = _report_of(self._native.reconstruct(*scan(), allocate, progress))
        return volume

    def median(
        self,
        frames: Array,
        size: int | tuple[int, int] = 3,
        *,
        edges: str = "nearest",
        threshold: float | None = None,
        bright_only: bool = False,
        out: Array = None,
    ) -> Array:
        """Like `hst.median`, on this engine."""
        frames = as_input("frames", frames, (2, 3))
        if out is None:
            out = empty_like(frames, tuple(frames.shape), dtype_name(frames.dtype))
        options = {"size": size, "edges": edges, "threshold": threshold, "bright_only": bright_only}
        self._native.median(exported(frames, self._address), exported_output(out, self._address), given_pairs(options))
        return out

    def min_max(self, values: Array) -> tuple[float, float]:
        """Like `hst.min_max`, on this engine."""
        return self._native.min_max(exported(as_input("values", values, (1, 2, 3)), self._address))


def _device_for(array: Array, device: str) -> str:
    gpu = gpu_of(array)
    return f"cuda:{gpu}" if device in ("auto", None) and gpu is not None else device


def reconstruct(
    projections: Array,
    angles: Array,
    *,
    flats: Array = None,
    darks: Array = None,
    out: Array = None,
    progress: Progress | None = None,
    stream: Stream = None,
    **settings: Unpack[Settings],
) -> Array:
    """Gives the volume [slice, row, column] of projections [projection, row, column] at `angles`, in degrees.

    The volume is `out`, or else a new array of the projections' library and device. `flats` and `darks` are one frame
    or a stack. A `series` is [time, slice, row, column]. `progress(done, total)` is called now and then. The settings are hst-recon's options, such as
    `center=1023.5` or `input="attenuation"`. For scan after scan, or for the centre that was found, use an `Engine`.
    """
    settings["device"] = _device_for(projections, settings.get("device") or "auto")
    engine = Engine(stream=stream, **settings)
    return engine.reconstruct(projections, angles, flats=flats, darks=darks, out=out, progress=progress)


def reconstruct_file(
    scan: Path | Sequence[Path],
    output: Path | None = None,
    *,
    progress: Progress | None = None,
    **settings: Unpack[FileSettings],
) -> Report:
    """Does what `hst-recon SCAN -o OUTPUT` does, with its options as keywords. `stitch=True` takes a list of scans."""
    scans = [scan] if isinstance(scan, (str, bytes, os.PathLike)) else scan
    names = [os.fsencode(one) for one in scans]
    return _report_of(_native.reconstruct_file(names, pairs({"output": output, **settings}), progress))


def median(
    frames: Array,
    size: int | tuple[int, int] = 3,
    *,
    edges: str = "nearest",
    threshold: float | None = None,
    bright_only: bool = False,
    out: Array = None,
    device: str = "auto",
) -> Array:
    """The median filter of one frame or of each in a stack, with hst-median's options. It keeps the type."""
    return Engine(device=_device_for(frames, device)).median(
        frames, size, edges=edges, threshold=threshold, bright_only=bright_only, out=out
    )


def min_max(values: Array, *, device: str = "auto") -> tuple[float, float]:
    """The least and the greatest finite value of float32, or of integers of up to 16 bits; (inf, -inf) if none."""
    return Engine(device=_device_for(values, device)).min_max(values)
