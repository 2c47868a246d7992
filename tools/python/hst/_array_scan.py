"""A scan in arrays, in the forms that people have it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._files import Flats, FlatSeries
from ._support import Array, UsageError, as_angles, as_input, exported, on_host


def _dimensions(array: Array) -> int:
    return len(array.shape) if hasattr(array, "shape") else int(np.ndim(array))


class ArrayScan:
    """Projections or one sinogram, with flats and darks that are frames, stacks or numbers."""

    def __init__(self, projections: Array, angles: Array, flats: Array, darks: Array) -> None:
        projections = as_input("projections", projections, (2, 3))
        if angles is None:
            raise UsageError("angles: arrays need them, in degrees; only a scan from hst.open_scan has its own")
        self.is_sinogram = len(projections.shape) == 2
        self.projections = projections[:, None] if self.is_sinogram else projections
        self._angles = as_angles(angles)
        if self.is_sinogram and len(projections) != len(self._angles):
            raise UsageError(
                f"projections: expected 3 dimensions, or a sinogram with a row for each of {len(self._angles)} angles, "
                f"not {tuple(projections.shape)}"
            )
        self._series = list(flats.series) if isinstance(flats, Flats) else []
        if (placed := self._placed_series(flats)) is not None:
            self._flats: Array = self._joined(placed)
        else:
            self._flats = self._frames("flats", flats)
        self._darks = self._frames("darks", darks)

    def native(self, stream: int) -> _native.ArrayScan:
        """For one call."""
        projections, flats, darks = (exported(one, stream) for one in (self.projections, self._flats, self._darks))
        return _native.ArrayScan(projections, self._angles, flats, darks, self._series)

    def _frames(self, name: str, frames: Array) -> Array:
        if frames is None:
            return None
        frames = as_input(name, frames, (0, 1, 2) if self.is_sinogram else (0, 2, 3))
        if len(frames.shape) == 0:
            return np.full(self.projections.shape[1:], float(frames), np.float32)
        return frames[..., None, :] if self.is_sinogram else frames

    def _placed_series(self, flats: Array) -> list[tuple[float, Array]] | None:
        """Each with the number of projections before it, if there are several."""
        if isinstance(flats, Mapping):
            return sorted(flats.items(), key=lambda item: item[0])
        stack = 2 if self.is_sinogram else 3
        # A list of frames is one stack.
        if isinstance(flats, list | tuple):
            if all(_dimensions(one) != stack for one in flats):
                return None
        elif flats is None or _dimensions(flats) != stack + 1:
            return None
        return list(zip(np.linspace(0, len(self._angles), len(flats)), flats, strict=True))

    def _joined(self, placed: list[tuple[float, Array]]) -> npt.NDArray[Any]:
        count, *frame = self.projections.shape
        stacks = []
        for before, frames in placed:
            stack = on_host(self._frames("flats", frames))
            if not 0 <= before <= count:
                raise UsageError(f"flats: a series cannot come after {before} of {count} projections")
            if list(stack.shape[-2:]) != frame:
                raise UsageError(f"flats: a series has frames of {stack.shape[-2:]}, not of {tuple(frame)}")
            stacks.append(stack if stack.ndim == 3 else stack[None])
            self._series.append(FlatSeries(len(stacks[-1]), before - 0.5))
        if not stacks:
            raise UsageError("flats: there is no series")
        return np.concatenate(stacks)
