"""Writers of the folders that laboratory scanners leave.

Each takes frames as [angle, row, column], evenly spaced angles in degrees as the file is to state them, the distances
in mm from the source to the axis and to the detector, and the detector's pixel in mm. It writes only the keys that
matter, and returns the path of the metadata file. `keys` replaces or adds keys, as {section: {key: value}}, and None
removes one. Nikon's and phoenix's stages are known to turn in opposite senses: see docs/scanners.md.
"""

from pathlib import Path

import numpy as np
import tifffile

WHITE = 60000


def counts_of(paths, white=WHITE):
    """The frames that a scanner stores for these line integrals."""
    return np.round(white * np.exp(-paths)).astype("u2")


def write_frames(template, frames, first):
    """`template` has a field for the number, such as rod/rod_{:04}.tif."""
    Path(template).parent.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, first):
        tifffile.imwrite(str(template).format(number), frame)


def write_ini(path, sections, keys=None):
    lines = []
    for section in sections | (keys or {}):
        stated = sections.get(section, {}) | (keys or {}).get(section, {})
        lines += [f"[{section}]", *(f"{key}={value}" for key, value in stated.items() if value is not None)]
    Path(path).write_bytes("\r\n".join([*lines, ""]).encode("latin-1"))
    return str(path)


def write_nikon(folder, frames, angles, source_mm, detector_mm, pixel_mm, name="rod", keys=None):
    write_frames(f"{folder}/{name}_{{:04}}.tif", frames, 1)
    stated = {
        "Name": name,
        "SrcToObject": source_mm,
        "SrcToDetector": detector_mm,
        "DetectorPixelsX": frames.shape[2],
        "DetectorPixelsY": frames.shape[1],
        "DetectorPixelSizeX": pixel_mm,
        "DetectorPixelSizeY": pixel_mm,
        "WhiteLevel": WHITE,
        "Projections": len(angles),
        "InitialAngle": angles[0],
        "AngularStep": angles[1] - angles[0],
        "Units": "mm",
    }
    return write_ini(f"{folder}/{name}.xtekct", {"XTekCT": stated}, keys)


def write_skyscan(folder, frames, angles, source_mm, detector_mm, pixel_mm, name="rod", keys=None):
    """The angles start at 0."""
    write_frames(f"{folder}/{name}{{:08}}.tif", frames, 0)
    stated = {
        "Filename Prefix": name,
        "Number Of Files": f"{len(angles):5}",
        "Number Of Rows": f"{frames.shape[1]:5}",
        "Number Of Columns": f"{frames.shape[2]:5}",
        "Camera to Source (mm)": detector_mm,
        "Object to Source (mm)": source_mm,
        "Image Pixel Size (um)": 1000 * pixel_mm * source_mm / detector_mm,
        "Reference Intensity": WHITE,
        "Rotation Step (deg)": angles[1] - angles[0],
    }
    return write_ini(f"{folder}/{name}.log", {"Acquisition": stated}, keys)


def write_phoenix(folder, frames, angles, source_mm, detector_mm, pixel_mm, name="rod", keys=None):
    """The angles start at 0."""
    write_frames(f"{folder}/{name}{{:05}}.tif", frames, 1)
    sections = {
        "Geometry": {"FDD": detector_mm, "FOD": source_mm, "VoxelSizeX": pixel_mm * source_mm / detector_mm},
        "CT": {"NumberImages": len(angles), "RotationSector": len(angles) * (angles[1] - angles[0])},
        "Image": {"DimX": frames.shape[2], "DimY": frames.shape[1], "FreeRay": WHITE},
    }
    return write_ini(f"{folder}/{name}.pca", sections, keys)


WRITERS = {"nikon": write_nikon, "skyscan": write_skyscan, "phoenix": write_phoenix}
