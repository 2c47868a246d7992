"""The text of keywords' values, for the native module."""

import builtins
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._support import dtype_name

Path: TypeAlias = str | os.PathLike[str]
Interval: TypeAlias = str | tuple[float, float]

# Those whose parts are joined by commas.
_LISTS = {"size"} | {name.replace("-", "_") for name, values, _ in _native.setting_rows() if "," in values}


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
    return ("," if name in _LISTS else ":").join(_text("", part) for part in value)


def pairs(settings: Mapping[str, Any]) -> list[tuple[str, bytes]]:
    return [(name, os.fsencode(_text(name, value))) for name, value in settings.items()]


def given_pairs(options: Mapping[str, Any]) -> list[tuple[str, bytes]]:
    """For the image kernels, whose options have no text for their defaults."""
    return pairs({name: value for name, value in options.items() if value is not None})
