"""Errors, messages, and arrays on their way to and from the native module."""

import contextlib
import logging
import os
import sys
import warnings
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = Any
"""A NumPy, CuPy or PyTorch array, or any other that has `__dlpack__`."""

Stream: TypeAlias = Any
"""A CuPy or PyTorch stream, or the address of a cudaStream_t."""

_CUDA_MEMORY = (2, 13)  # DLPack's numbers for device and managed memory.
_DEFAULT_STREAM = 1  # DLPack's number for it.


class Error(RuntimeError):
    """The data, a file or the machine did not allow the work."""


class UsageError(Error, ValueError):
    """The call is wrong: an array, a setting, or the order of calls."""


class DataWarning(UserWarning):
    """The result may not be what was wanted, such as with dead pixels or missing angles."""


def tell(is_warning: bool, message: str) -> None:
    if not is_warning:
        logging.getLogger("hst").info("%s", message)
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)


def stream_address(stream: Stream) -> int:
    for name in ("cuda_stream", "ptr"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    return int(stream or 0)


def warn_of_unused_stream(address: int, device: str) -> None:
    if address and device == "cpu":
        tell(True, "the stream is ignored, since the work runs on the CPU")


def gpu_of(array: Array) -> int | None:
    kind, number = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (0, 0)
    return int(number) if kind in _CUDA_MEMORY else None


def as_input(name: str, array: Array, dimensions: tuple[int, ...]) -> Array:
    """The array itself, or a NumPy copy if it is host data that the engine cannot read as it lies."""
    if isinstance(array, np.ma.MaskedArray):
        raise UsageError(f"{name}: a masked array's mask would be lost; pass its filled()")
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        array = np.asarray(array)
        if array.dtype.kind not in "iuf":
            raise UsageError(f"{name}: expected an array of integers or floats, not of {array.dtype}")
        steps = [step for step, size in zip(array.strides, array.shape, strict=True) if size > 1]
        in_rows = array.ndim > 0 and array.strides[-1] == array.itemsize and all(step > 0 for step in steps)
        if not (in_rows and array.dtype.isnative and array.flags.aligned):
            array = np.array(array, array.dtype.newbyteorder("="), order="C")
    if len(array.shape) not in dimensions:
        raise UsageError(f"{name}: expected {' or '.join(map(str, dimensions))} dimensions, not {tuple(array.shape)}")
    return array


def _on_device_of(array: Array) -> contextlib.AbstractContextManager[object]:
    """PyTorch exports only from its current GPU, and both libraries wait for that GPU's current stream."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    scope: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
    if torch and isinstance(array, torch.Tensor):
        scope = torch.cuda.device(array.device)
    elif cupy and isinstance(array, cupy.ndarray):
        scope = array.device
    return scope


def exported(array: Array, stream: int) -> object:
    """What the native module takes. The array's library makes `stream` wait for its own work on the array."""
    if array is None or isinstance(array, np.ndarray):
        return array
    if gpu_of(array) is None:
        return array.__dlpack__()
    with _on_device_of(array):
        return array.__dlpack__(stream=stream or _DEFAULT_STREAM)


def exported_output(array: Array, stream: int) -> object:
    if not hasattr(array, "__dlpack__"):
        raise UsageError(f"out: expected an array, not {type(array).__name__}")
    if isinstance(array, np.ndarray) and not (array.flags.writeable and array.dtype.isnative and array.flags.aligned):
        raise UsageError("out: it must be writable, aligned and in this machine's byte order")
    return exported(array, stream)


def on_host(array: Array, dtype: npt.DTypeLike | None = None) -> npt.NDArray[Any]:
    if gpu_of(array) is not None:
        array = array.cpu() if hasattr(array, "cpu") else array.get()
    return np.ascontiguousarray(array, dtype)


def as_angles(angles: Array) -> npt.NDArray[np.float64]:
    degrees = on_host(angles, np.float64)
    if degrees.ndim != 1:
        raise UsageError(f"angles: expected one dimension, not {degrees.shape}")
    return degrees


def frame_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    if len(shape) != 2:
        raise UsageError(f"shape: expected a frame's rows and columns, not {tuple(shape)}")
    return shape[0], shape[1]


def dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.") if str(dtype).startswith("torch.") else np.dtype(dtype).name


def empty_like(array: Array, shape: tuple[int, ...], dtype: str) -> Array:
    """A new array of the same library and device; of NumPy, for another library than CuPy or PyTorch."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(array, torch.Tensor):
        return torch.empty(shape, dtype=getattr(torch, dtype), device=array.device)
    if cupy and isinstance(array, cupy.ndarray):
        with array.device:
            return cupy.empty(shape, dtype)
    return np.empty(shape, dtype)
