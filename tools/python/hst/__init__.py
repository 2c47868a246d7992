"""Tomography reconstruction on GPUs and CPUs.

volume = hst.reconstruct(projections, angles, flats=flats, darks=darks)
hst.reconstruct_file("scan.h5", "volume.h5", stripes="vo")
"""

from . import _native
from ._engine import Engine, Report, median, min_max, reconstruct, reconstruct_file
from ._integration import Integration, Patterns
from ._keywords import FileSettings, Settings
from ._live import Cut, Live, LiveStatus
from ._support import DataWarning, Error, UsageError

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
    "UsageError",
    "median",
    "min_max",
    "reconstruct",
    "reconstruct_file",
]
