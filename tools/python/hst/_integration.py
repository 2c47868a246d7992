"""Reducing diffraction frames to patterns."""

import os
from typing import NamedTuple, Self

import numpy as np

from . import _native
from ._engine import Engine
from ._settings import Interval, Path, given_pairs
from ._support import Array, UsageError, as_input, empty_like, exported, frame_shape, on_host


class Patterns(NamedTuple):
    """Each is [frame, bin], or [bin] for a single frame. `sums` is the intensity before it is normalised."""

    intensity: Array
    counts: Array
    errors: Array
    sums: Array


def _images(shape: tuple[int, int], mask: Array, dark: Array, flat: Array) -> tuple[object, object, object]:
    for name, image in (("mask", mask), ("dark", dark), ("flat", flat)):
        if image is not None and tuple(np.shape(image)) != tuple(shape):
            raise UsageError(f"{name}: the shape must be {tuple(shape)}, not {tuple(np.shape(image))}")
    return (
        None if mask is None else on_host(mask, bool).view(np.uint8),
        None if dark is None else on_host(dark, np.float32),
        None if flat is None else on_host(flat, np.float32),
    )


def _table(indices: Array, coefficients: Array) -> tuple[object, object]:
    given = on_host(indices)
    if given.ndim != 2 or given.dtype.kind not in "iu":
        raise UsageError(f"indices: expected integers as [bin, entry], not {given.dtype} of shape {given.shape}")
    narrowed = given.astype(np.int32)
    if not np.array_equal(narrowed, given):
        raise UsageError("indices: one is too large for any frame")
    if tuple(np.shape(coefficients)) != given.shape:
        raise UsageError(f"coefficients: the shape must be {given.shape}, not {tuple(np.shape(coefficients))}")
    return narrowed, on_host(coefficients, np.float32)


class Integration:
    """Azimuthal integration of frames of `shape`, with the geometry of a PONI file and hst-integrate's options.

    `mask` is not 0 where pixels are left out. `radial` holds the centre of each bin.
    """

    def __init__(
        self,
        poni: Path,
        shape: tuple[int, int],
        *,
        bins: int = 1000,
        unit: str = "q_nm^-1",
        radial_range: Interval | None = None,
        azimuth_range: Interval | None = None,
        mask: Array = None,
        dark: Array = None,
        flat: Array = None,
        dummy: float | None = None,
        delta_dummy: float = 0,
        polarization: float | None = None,
        solid_angle: bool = True,
        engine: Engine | None = None,
    ) -> None:
        options = {
            "bins": bins,
            "unit": unit,
            "radial_range": radial_range,
            "azimuth_range": azimuth_range,
            "dummy": dummy,
            "delta_dummy": delta_dummy,
            "polarization": polarization,
            "solid_angle": solid_angle,
        }
        self._engine = engine or Engine()
        self._native = _native.Integration.from_poni(
            self._engine._native,
            os.fsencode(poni),
            *frame_shape(shape),
            given_pairs(options),
            *_images(shape, mask, dark, flat),
        )
        self.radial = np.array(self._native.radial())

    @classmethod
    def from_table(
        cls,
        indices: Array,
        coefficients: Array,
        shape: tuple[int, int],
        *,
        mask: Array = None,
        dark: Array = None,
        flat: Array = None,
        dummy: float | None = None,
        delta_dummy: float = 0,
        engine: Engine | None = None,
    ) -> Self:
        """By your own table: both arrays are [bin, entry], and an index is row * columns + column.

        A bin ends early at an entry whose index and coefficient are both 0 or less. `radial` is empty.
        """
        options = given_pairs({"dummy": dummy, "delta_dummy": delta_dummy})
        self = cls.__new__(cls)
        self._engine = engine or Engine()
        self._native = _native.Integration.from_table(
            self._engine._native,
            *_table(indices, coefficients),
            *frame_shape(shape),
            options,
            *_images(shape, mask, dark, flat),
        )
        self.radial = np.empty(0)
        return self

    def integrate(self, frames: Array) -> Patterns:
        """The patterns of one frame or a stack, in arrays of the same library and device."""
        frames, stream = as_input("frames", frames, (2, 3)), self._engine._address
        single = len(frames.shape) == 2
        out = empty_like(frames, (4, 1 if single else frames.shape[0], self._native.bins()), "float32")
        self._native.integrate(exported(frames, stream), exported(out, stream))
        return Patterns(*(out[:, 0] if single else out))
