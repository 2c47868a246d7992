"""Slices of a sample that is still turning."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, Unpack

import numpy as np

from . import _native
from ._keywords import Settings
from ._settings import pairs
from ._support import (
    Array,
    Stream,
    UsageError,
    as_angles,
    as_input,
    dtype_name,
    exported,
    exported_output,
    frame_shape,
    stream_address,
    warn_of_unused_stream,
)

Vector: TypeAlias = tuple[float, float, float]


class Cut(NamedTuple):
    """A flat cut: where its first pixel is, and the steps to the next. All are voxels, as (slice, row, column)."""

    origin: Vector
    down: Vector = (0, 1, 0)
    right: Vector = (0, 0, 1)

    @staticmethod
    def across(dimension: int, position: float) -> "Cut":
        """The volume at `position` along its dimension 0, 1 or 2."""
        if dimension not in (0, 1, 2):
            raise UsageError(f"a cut goes across dimension 0, 1 or 2, not {dimension}")
        return (Cut((position, 0, 0)), Cut((0, position, 0), (1, 0, 0)), Cut((0, 0, position), (1, 0, 0), (0, 1, 0)))[
            dimension
        ]


class LiveStatus(NamedTuple):
    """Counts of projections, and of the pixels that were not finite or out of range."""

    pushed: int
    dropped: int
    processed: int
    in_window: int
    replaced_values: int


class Live:
    """Reconstructs from the latest `window` projections, each of `shape` and `frame_dtype`. It needs a `center`.

    Up to `queue` frames wait for the device. After that a push waits or drops frames, as `when_full` says. Any thread
    may call any method at any time, and an array is the caller's again when the call returns.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        window: int,
        *,
        frame_dtype: Any = "uint16",
        queue: int = 64,
        when_full: Literal["wait", "drop"] = "wait",
        stream: Stream = None,
        **settings: Unpack[Settings],
    ) -> None:
        if when_full not in ("wait", "drop"):
            raise UsageError(f"when_full: expected wait or drop, not {when_full!r}")
        self._address = stream_address(stream)
        self._native = _native.Live(
            *frame_shape(shape),
            dtype_name(frame_dtype),
            window,
            queue,
            when_full == "drop",
            pairs(settings),
            self._address,
        )
        self._stream = stream  # It must live as long.
        warn_of_unused_stream(self._address, self.device)

    @property
    def device(self) -> str:
        """Where it computes: cpu or cuda:N."""
        return self._native.device()

    @property
    def status(self) -> LiveStatus:
        """The counts so far."""
        return LiveStatus(*self._native.status())

    def push_darks(self, frames: Array) -> None:
        """Adds one frame or a stack. The first after a projection starts a series that replaces the one before."""
        self._native.push_darks(exported(as_input("darks", frames, (2, 3)), self._address))

    def push_flats(self, frames: Array) -> None:
        """Like `push_darks`."""
        self._native.push_flats(exported(as_input("flats", frames, (2, 3)), self._address))

    def push(self, projections: Array, angles: Array) -> int:
        """Adds one frame at an angle in degrees, or a stack with its angles. Gives how many were not dropped."""
        return self._native.push(
            exported(as_input("projections", projections, (2, 3)), self._address), as_angles(angles)
        )

    def slices(self, cuts: Sequence[Cut], *, out: Array = None) -> Array:
        """Gives [cut, row, column], from every projection pushed before the call.

        `out` sets the size of the images. Without it they are a NumPy array, as large as the volume's faces.
        """
        if not (cuts and all(isinstance(cut, Cut) for cut in cuts)):
            raise UsageError("cuts: expected a list of one Cut or more")
        if out is None:
            depth, height, width = self.volume_shape()

            def across(step: Sequence[float]) -> int:
                return height if abs(step[1]) > abs(step[2]) else width

            rows = max(across(cut.down) if cut.down[0] == 0 else depth for cut in cuts)
            out = np.empty((len(cuts), rows, max(across(cut.right) for cut in cuts)), np.float32)
        self._native.slices(cuts, exported_output(out, self._address))
        return out

    def volume(self, bin: int = 1, *, out: Array = None) -> Array:
        """Gives the whole volume, coarser by `bin`, in `out` or else a NumPy array."""
        if out is None:
            out = np.empty(self.volume_shape(bin), np.float32)
        self._native.volume(bin, exported_output(out, self._address))
        return out

    def volume_shape(self, bin: int = 1) -> tuple[int, int, int]:
        """That of `volume(bin)`."""
        return self._native.volume_shape(bin)

    def set_center(self, center: float) -> None:
        """Moves the axis, for the projections in the window too."""
        self._native.set_center(center)

    def clear(self) -> None:
        """Empties the window, for another sample. Flats, darks and counts stay."""
        self._native.clear()
