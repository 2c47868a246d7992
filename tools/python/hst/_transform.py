"""The forward projection and its transpose."""

import importlib
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from . import _native
from ._settings import pairs
from ._support import (
    Array,
    Stream,
    UsageError,
    as_angles,
    as_input,
    empty_like,
    exported,
    exported_output,
    frame_shape,
    stream_address,
    warn_of_unused_stream,
)


def _as_matrices(matrices: Array) -> npt.NDArray[np.float64]:
    try:
        values = np.asarray(matrices, dtype=np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"matrices: expected numbers in host memory ({error})") from error
    if values.shape[1:] != (3, 4):
        raise UsageError(f"matrices: expected the shape [projection, 3, 4], not {values.shape}")
    return np.ravel(values)


class Transform:
    """From a volume [slice, row, column] to its line integrals [projection, row, column], and back by the transpose.

    `angles` are in degrees, `shape` is the detector's rows and columns, and `size` a slice's side, by default the
    columns. The other keywords are hst-recon's; the centre is the detector's middle by default. With a `stream`, calls
    on GPU arrays only join it. `hst.torch` has the pair for autograd.

    `matrices` of shape [projection, 3, 4] take the place of the angles and the axis, for any geometry. Each takes a
    voxel's (x, y, z, 1) to (u w, v w, w).
    """

    def __init__(
        self,
        angles: Array = None,
        shape: tuple[int, int] | None = None,
        *,
        matrices: Array = None,
        center: float | None = None,
        center_row: float | None = None,
        tilt: float | None = None,
        roll: float | None = None,
        source_distance: float | None = None,
        pixel_size: float | None = None,
        rotation: Literal["auto", "forward", "reverse"] = "auto",
        pitch: float | None = None,
        depth: int | None = None,
        size: int | None = None,
        projector: Literal["auto", "tensor", "texture", "exact"] = "auto",
        device: str = "auto",
        threads: int | None = None,
        stream: Stream = None,
    ) -> None:
        axis = {"center": center, "center_row": center_row, "tilt": tilt, "roll": roll, "depth": depth}
        beam = {"source_distance": source_distance, "pixel_size": pixel_size, "rotation": rotation, "pitch": pitch}
        settings = pairs({**axis, **beam, "projector": projector, "device": device, "threads": threads})
        self._address = stream_address(stream)
        if shape is None or (angles is None) == (matrices is None):
            raise UsageError("a transform needs the detector's shape, and either angles or matrices")
        rest = (*frame_shape(shape), settings, size or 0, self._address)
        if matrices is None:
            self._native = _native.Transform(as_angles(angles), *rest)
        else:
            self._native = _native.Transform.of_matrices(_as_matrices(matrices), *rest)
        self.stream = stream  # It must live as long.
        warn_of_unused_stream(self._address, self.device)

    @property
    def device(self) -> str:
        """Where it computes: cpu or cuda:N."""
        return self._native.device()

    @property
    def volume_shape(self) -> tuple[int, int, int]:
        return self._native.volume_shape()

    @property
    def projections_shape(self) -> tuple[int, int, int]:
        return self._native.projections_shape()

    def forward(self, volume: Array, *, out: Array = None) -> Array:
        """The line integrals, in voxel lengths: in `out`, or in a new float32 array of the volume's library."""
        return self._run(self._native.forward, "volume", volume, out, self.projections_shape)

    def adjoint(self, projections: Array, *, out: Array = None) -> Array:
        """The transpose: a backprojection with no filter and no angular weights."""
        return self._run(self._native.adjoint, "projections", projections, out, self.volume_shape)

    def as_linear_operator(self) -> Any:
        """A `scipy.sparse.linalg.LinearOperator` on flattened NumPy arrays."""

        def flat(apply: Callable[[Array], Array], shape: tuple[int, int, int]) -> Callable[[Array], npt.NDArray[Any]]:
            return lambda values: np.ravel(apply(np.reshape(values, shape)))

        return importlib.import_module("scipy.sparse.linalg").LinearOperator(
            (math.prod(self.projections_shape), math.prod(self.volume_shape)),
            matvec=flat(self.forward, self.volume_shape),
            rmatvec=flat(self.adjoint, self.projections_shape),
            dtype=np.float32,
        )

    def _run(
        self, apply: Callable[[object, object], None], name: str, array: Array, out: Array, shape: tuple[int, int, int]
    ) -> Array:
        if getattr(array, "requires_grad", False):
            raise UsageError(f"{name}: its gradient would be lost; use hst.torch, or pass its detach()")
        array = as_input(name, array, (3,))
        if isinstance(array, np.ndarray):
            array = array.astype(np.float32, copy=False)
        if out is None:
            out = empty_like(array, shape, "float32")
        apply(exported(array, self._address), exported_output(out, self._address))
        return out
