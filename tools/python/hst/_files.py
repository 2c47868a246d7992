"""Scans and volumes in files, opened to be looked at and worked on."""

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native
from ._settings import Interval, Path, pairs
from ._stack import Read, Stack


def _as_bytes(read: Callable[[list[int], int, int, object], None]) -> Read:
    return lambda planes, top, bottom, out: read(planes, top, bottom, out.view(np.uint8))


class FlatSeries(NamedTuple):
    """Flats taken one after another. Position -0.5 is before the first projection; a projection's exposure is 1."""

    frames: int
    position: float
    exposure: float = 1


class Flats(Stack):
    """A scan's flats, with the `series` in which they were taken. Given as `flats=`, they keep those."""

    series: Sequence[FlatSeries] = ()


class Scan:
    """What `open_scan` gives. `reconstruct`, `find_center` and `clean` take it in place of arrays.

    `projections`, `flats` and `darks` are [frame, row, column], and are read when they are indexed. `angles` are in
    degrees, `times` in seconds, `pixel_size` in micrometres, `energy` in keV, and `distance` and `source_distance` in
    metres. What the scan lacks is None.
    """

    def __init__(self, path: Path, for_opening: dict[str, Any], for_computing: dict[str, Any]) -> None:
        self.path = path
        self._settings = {name: value for name, value in for_computing.items() if value is not None}
        self._native = native = _native.FileScan.open(os.fsencode(path), pairs(for_opening | for_computing))
        facts = native.facts()
        frame = facts["shape"][1:]
        self.projections = Stack(facts["shape"], facts["dtype"], _as_bytes(native.read), facts["block"])
        self.flats: Flats | None = None
        self.darks: Stack | None = None
        if series := [FlatSeries(*one) for one in facts["flats"]]:
            count = sum(one.frames for one in series)
            self.flats = Flats((count, *frame), np.float32, _as_bytes(partial(native.read_references, True)))
            self.flats.series = series
        if facts["darks"]:
            self.darks = Stack((facts["darks"], *frame), np.float32, _as_bytes(partial(native.read_references, False)))
        self.angles: npt.NDArray[np.float64] = np.array(facts["angles"])
        self.angles.flags.writeable = False  # The reconstruction would not see a change.
        self.times: npt.NDArray[np.float64] | None = np.array(facts["times"]) if facts["times"] else None
        self._physics = {
            name: float(self._settings[name]) if name in self._settings else facts[name]
            for name in ("pixel_size", "energy", "distance", "source_distance")
        }

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the projections."""
        return self.projections.shape

    @property
    def pixel_size(self) -> float | None:
        """In micrometres."""
        return self._physics["pixel_size"]

    @property
    def energy(self) -> float | None:
        """In keV."""
        return self._physics["energy"]

    @property
    def distance(self) -> float | None:
        """From the sample to the detector, in metres."""
        return self._physics["distance"]

    @property
    def source_distance(self) -> float | None:
        """From a cone's source to the axis, in metres."""
        return self._physics["source_distance"]

    def __repr__(self) -> str:
        flats, darks = (len(frames or ()) for frames in (self.flats, self.darks))
        return (
            f"<hst.Scan {os.fsdecode(self.path)!r}: {' x '.join(map(str, self.shape))} {self.projections.dtype}, "
            f"{self.angles[0]:g} to {self.angles[-1]:g} degrees, flats: {flats}, darks: {darks}>"
        )


def open_scan(
    path: Path,
    *,
    flats: Path | float | None = None,
    darks: Path | float | None = None,
    angles: Path | Interval | None = None,
    skip_missing: bool = False,
    bad_pixels: Path | None = None,
    input: str | None = None,
    pixel_size: float | None = None,
    energy: float | None = None,
    distance: float | None = None,
    source_distance: float | None = None,
    center_row: float | None = None,
    pitch: float | str | None = None,
    projections: slice | str | None = None,
) -> Scan:
    """Opens any scan that hst-recon takes, and reads no frames yet. The keywords are its options of these names.

    They hold for every call on the scan that does not say otherwise. `projections` picks those that such calls use.
    """
    opening = {"flats": flats, "darks": darks, "angles": angles, "skip_missing": skip_missing, "bad_pixels": bad_pixels}
    physics = {"pixel_size": pixel_size, "energy": energy, "distance": distance, "source_distance": source_distance}
    others = {"input": input, "center_row": center_row, "pitch": pitch, "projections": projections}
    return Scan(path, opening, physics | others)


class Volume(Stack):
    """What `open_volume` gives: [slice, row, column], with the time in front for a series, read when it is indexed.

    Values are in `units`. Those of an integer volume are scaled to float32, and `stored` has the integers.
    `voxel_size` is in micrometres, or None. `record` is all that hst wrote of the run.
    """

    def __init__(self, path: Path) -> None:
        native = _native.VolumeFile.open(os.fsencode(path))
        facts = native.facts()
        self.record: dict[str, Any] = json.loads(facts["record"])
        self.units: str = self.record.get("units", "")
        self.voxel_size: float | None = self.record.get("voxel_size_um")
        read, dtype = _as_bytes(native.read), np.dtype(facts["dtype"])
        self.stored = Stack(facts["shape"], dtype, read, facts["block"])
        factor, offset = self.record.get("scaling_factor", 1), self.record.get("offset", 0)

        def read_scaled(planes: list[int], top: int, bottom: int, out: npt.NDArray[Any]) -> None:
            integers = np.empty(out.shape, dtype)
            read(planes, top, bottom, integers)
            out[:] = integers * float(factor) + offset

        is_float = dtype.kind == "f"
        super().__init__(
            facts["shape"], dtype if is_float else np.float32, read if is_float else read_scaled, facts["block"]
        )


def open_volume(path: Path) -> Volume:
    """Opens a volume that hst wrote, in any of its formats, and reads no slices yet."""
    return Volume(path)
