"""Whole scans, the median and min/max."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from . import _native
from ._array_scan import ArrayScan
from ._files import Scan
from ._keywords import FileSettings, Settings
from ._progress import Progress, watching
from ._report import Report, report_of
from ._settings import Path, given_pairs, pairs
from ._support import (
    Array,
    Stream,
    UsageError,
    as_input,
    dtype_name,
    empty_like,
    exported,
    exported_output,
    gpu_of,
    stream_address,
    warn_of_unused_stream,
)


def _scan_of(projections: Array | Scan, angles: Array, flats: Array, darks: Array) -> Scan | ArrayScan:
    if not isinstance(projections, Scan):
        return ArrayScan(projections, angles, flats, darks)
    for name, given in ("angles", angles), ("flats", flats), ("darks", darks):
        if given is not None:
            raise UsageError(f"{name}: a scan has its own; name others in hst.open_scan, or pass scan.projections")
    return projections


class Engine:
    """An open device that keeps its buffers and plans from call to call. It serves one call at a time.

    A GPU works on `stream`, if there is one. `report` is that of the last reconstruction.
    """

    def __init__(self, *, stream: Stream = None, **settings: Unpack[Settings]) -> None:
        self._address = stream_address(stream)
        self._native = _native.Engine(pairs(settings), self._address)
        self._settings: dict[str, Any] = dict(settings)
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
        self._settings.update(settings)

    @contextlib.contextmanager
    def _configured(self, scan: Scan | ArrayScan, overriding: dict[str, Any]) -> Iterator[None]:
        """For one call: with what the scan was opened with, where the engine says nothing else."""
        opened = scan._settings if isinstance(scan, Scan) else {}
        changes = {name: value for name, value in opened.items() if self._settings.get(name) is None} | overriding
        self._native.configure(pairs(changes))
        try:
            yield
        finally:
            self._native.configure(pairs({name: self._settings.get(name) for name in changes}))

    def _input(self, scan: Scan | ArrayScan) -> _native.FileScan | _native.ArrayScan:
        return scan._native if isinstance(scan, Scan) else scan.native(self._address)

    def _make(self, scan: Scan | ArrayScan, out: Array, progress: Progress | bool | None) -> Array:
        dtype, volume = self._native.setting("dtype"), out
        if out is None and isinstance(scan, ArrayScan):
            # Made before the plan, which takes the memory that is then free.
            volume = empty_like(scan.projections, self._native.volume_shape(scan.native(self._address)), dtype)
        # What is made of a sinogram lacks the axis of its one row.
        lone = -2 if self._native.setting("product") == "projections" else -3
        is_flat = isinstance(scan, ArrayScan) and scan.is_sinogram and not self._native.setting("sweep")
        rest = (slice(None),) * (-lone - 1)

        def allocate(shape: tuple[int, ...]) -> object:
            nonlocal volume
            if out is None and getattr(volume, "shape", None) != shape:  # A series, or a half acquisition.
                volume = None
                volume = empty_like(scan.projections, shape, dtype)
            lacks_axis = is_flat and len(getattr(volume, "shape", ())) == len(shape) - 1
            return exported_output(volume[..., None, *rest] if lacks_axis else volume, self._address)

        with watching(progress) as watcher:
            self.report = report_of(self._native.reconstruct(self._input(scan), allocate, watcher))
        return volume[..., 0, *rest] if is_flat and out is None and volume.shape[lone] == 1 else volume

    def reconstruct(
        self,
        projections: Array | Scan,
        angles: Array = None,
        *,
        flats: Array = None,
        darks: Array = None,
        out: Array = None,
        progress: Progress | bool | None = None,
    ) -> Array:
        """Like `hst.reconstruct`, with this engine's settings."""
        scan = _scan_of(projections, angles, flats, darks)
        with self._configured(scan, {}):
            return self._make(scan, out, progress)

    def clean(
        self,
        projections: Array | Scan,
        angles: Array = None,
        *,
        flats: Array = None,
        darks: Array = None,
        out: Array = None,
        progress: Progress | bool | None = None,
    ) -> Array:
        """Like `hst.clean`, with this engine's settings."""
        scan = _scan_of(projections, angles, flats, darks)
        with self._configured(scan, {"product": "projections"}):
            return self._make(scan, out, progress)

    def find_center(
        self, projections: Array | Scan, angles: Array = None, *, flats: Array = None, darks: Array = None
    ) -> float:
        """Like `hst.find_center`, with this engine's settings but for its own centre."""
        scan = _scan_of(projections, angles, flats, darks)
        of_the_volume = ("center", "sweep", "product", "dtype", "range", "method", "iterations", "strength", "positive")
        with self._configured(scan, dict.fromkeys(of_the_volume)):
            return self._native.find_center(self._input(scan))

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


def _engine_for(projections: Array | Scan, stream: Stream, settings: Settings) -> Engine:
    settings["device"] = _device_for(projections, settings.get("device") or "auto")
    return Engine(stream=stream, **settings)


def reconstruct(
    projections: Array | Scan,
    angles: Array = None,
    *,
    flats: Array = None,
    darks: Array = None,
    out: Array = None,
    progress: Progress | bool | None = None,
    stream: Stream = None,
    **settings: Unpack[Settings],
) -> Array:
    """Gives the volume [slice, row, column] of an open scan, or of projections [projection, row, column] at `angles`.

    Angles are in degrees. A sinogram [projection, column] gives a slice, and a `series` [time, slice, row, column].
    The volume is `out`, or else a new array of the projections' library and device.

    `flats` and `darks` are a number, a frame or a stack. Several series of flats are a list of stacks, taken at even
    steps from before the first projection to after the last, or a dict by the number of projections before each.

    `progress` is True for a bar, or a function of (done, total). The settings are hst-recon's options, such as
    `center=1023.5` or `input="attenuation"`. For scan after scan, or for the report, use an `Engine`.
    """
    engine = _engine_for(projections, stream, settings)
    return engine.reconstruct(projections, angles, flats=flats, darks=darks, out=out, progress=progress)


def clean(
    projections: Array | Scan,
    angles: Array = None,
    *,
    flats: Array = None,
    darks: Array = None,
    out: Array = None,
    progress: Progress | bool | None = None,
    stream: Stream = None,
    **settings: Unpack[Settings],
) -> Array:
    """Gives the line integrals [projection, row, column] that `reconstruct` would make a volume of.

    It takes the same arguments, and `slices` picks rows. Reconstruct the result with `input="attenuation"`.
    """
    engine = _engine_for(projections, stream, settings)
    return engine.clean(projections, angles, flats=flats, darks=darks, out=out, progress=progress)


def find_center(
    projections: Array | Scan,
    angles: Array = None,
    *,
    flats: Array = None,
    darks: Array = None,
    stream: Stream = None,
    **settings: Unpack[Settings],
) -> float:
    """Gives the column of the rotation axis that `reconstruct` would find. It takes the same arguments."""
    return _engine_for(projections, stream, settings).find_center(projections, angles, flats=flats, darks=darks)


def reconstruct_file(
    scan: Path | Sequence[Path],
    output: Path | None = None,
    *,
    progress: Progress | bool | None = None,
    **settings: Unpack[FileSettings],
) -> Report:
    """Does what `hst-recon SCAN -o OUTPUT` does, with its options as keywords. `stitch=True` takes a list of scans."""
    scans = [scan] if isinstance(scan, (str, bytes, os.PathLike)) else scan
    names = [os.fsencode(one) for one in scans]
    with watching(progress) as watcher:
        return report_of(_native.reconstruct_file(names, pairs({"output": output, **settings}), watcher))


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
