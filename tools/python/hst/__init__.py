"""Tomography reconstruction on GPUs and CPUs.

volume = hst.reconstruct(projections, angles, flats=flats, darks=darks)
hst.reconstruct_file("scan.h5", "volume.h5", stripes="vo")
"""

import importlib
from types import ModuleType

from . import _native
from ._engine import Engine, Report, median, min_max, reconstruct, reconstruct_file
from ._integration import Integration, Patterns
from ._keywords import FileSettings, Settings
from ._live import Cut, Live, LiveStatus
from ._support import DataWarning, Error, UsageError
from ._transform import Transform

__version__ = _native.version

__all__ = [
    "Cut",
    "DataWarning",
    "Engine",
    "Error",
    "FileSettings",
    "Integration",
    "Live",
    "LiveStatus",
    "Patterns",
    "Report",
    "Settings",
    "Transform",
    "UsageError",
    "median",
    "min_max",
    "reconstruct",
    "reconstruct_file",
]


def __getattr__(name: str) -> ModuleType:
    if name == "torch":  # PyTorch is imported only for those who use it.
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
