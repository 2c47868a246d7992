"""The settings as keywords, and their text for the native module."""

import builtins
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from ._support import dtype_name

Path: TypeAlias = str | os.PathLike[str]
Span: TypeAlias = str | slice | range | tuple[int, int]
Interval: TypeAlias = str | tuple[float, float]


class Settings(TypedDict, total=False):
    """hst-recon's options, with _ for -. Each also takes the option's text, or None for its default."""

    input: Literal["counts", "transmission", "attenuation"]
    pixel_size: float | None
    bin: int
    flat_average: Literal["mean", "median"]
    zingers: float | None
    stripes: Literal["none", "vo", "wavelet"]
    paganin: float | None
    unsharp: Interval | None
    energy: float | None
    distance: float | None
    center: float | Literal["auto"] | None
    tilt: float
    roll: float
    center_row: float | None
    half_acquisition: Literal["auto", "on", "off"]
    depth: int | None
    slices: int | Span | None
    region: str | tuple[Span, Span] | None
    sweep: str | tuple[str, float, float, float] | None
    align: str | Sequence[str] | None
    filter: Literal["ramp", "shepp-logan", "cosine", "hamming", "hann", "parzen", "butterworth"]
    cutoff: float
    padding: Literal["edge", "zero"]
    fft_layout: Literal["interleaved", "planar"]
    projector: Literal["auto", "tensor", "texture", "exact"]
    burst: int | None
    units: Literal["auto", "pixel", "cm"]
    dtype: Any
    range: Interval | None
    device: str
    memory: int | str | None
    gpu_memory: int | str | None
    threads: int | None


class FileSettings(Settings, total=False):
    """With the options that only files have."""

    flats: Path | None
    darks: Path | None
    angles: Path | tuple[float, float] | None
    skip_missing: bool
    parts: int | None
    preview: Path | None
    report: Path | None
    overwrite: bool
    resume: bool


def _text(name: str, value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if name == "dtype":
        return dtype_name(value)
    if isinstance(value, slice | builtins.range):
        return _text("", (value.start or 0, value.stop) + (() if value.step in (None, 1) else (value.step,)))
    if not isinstance(value, Sequence):
        return str(value)
    if name == "sweep" and value:
        return f"{value[0]}={_text('', value[1:])}"
    return ("," if name in ("unsharp", "align", "region", "size") else ":").join(_text("", part) for part in value)


def pairs(settings: Mapping[str, Any]) -> list[tuple[str, bytes]]:
    return [(name, os.fsencode(_text(name, value))) for name, value in settings.items()]


def given_pairs(options: Mapping[str, Any]) -> list[tuple[str, bytes]]:
    """For the image kernels, whose options have no text for their defaults."""
    return pairs({name: value for name, value in options.items() if value is not None})
