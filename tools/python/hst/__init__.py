"""Tomography reconstruction on GPUs and CPUs.

volume = hst.reconstruct(projections, angles, flats=flats, darks=darks)
volume = hst.reconstruct(hst.open_scan("scan.h5"), slices=slice(100, 110))
hst.reconstruct_file("scan.h5", "volume.h5", stripes="vo")
"""

import importlib
from types import ModuleType

from . import _native
from ._engine import Engine, clean, find_center, median, min_max, reconstruct, reconstruct_file
from ._files import Scan, Volume, open_scan, open_volume
from ._integration import Integration, Patterns
from ._keywords import FileSettings, Settings
from ._live import Cut, Live, LiveStatus
from ._report import Report
from ._stack import Stack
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
    "Scan",
    "Settings",
    "Stack",
    "Transform",
    "UsageError",
    "Volume",
    "clean",
    "find_center",
    "median",
    "min_max",
    "open_scan",
    "open_volume",
    "reconstruct",
    "reconstruct_file",
]


def __getattr__(name: str) -> ModuleType:
    if name == "torch":  # PyTorch is imported only for those who use it.
        return importlib.import_module(".torch", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
