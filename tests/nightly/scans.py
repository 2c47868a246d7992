"""Writes scans, and reconstructs them."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import recon


def even_angles(count, span):
    return np.arange(count) * span / count


def save(frames, angles, **references):
    """`frames` is a sequence, whose items may be one array many times."""
    with h5py.File("scan.h5", "w") as file:
        data = file.create_dataset("exchange/data", (len(frames), *frames[0].shape), frames[0].dtype)
        for k, frame in enumerate(frames):
            data[k] = frame
        for name, values in {"theta": angles, **references}.items():
            file[f"exchange/{name}"] = values
    return "scan.h5"


def attenuation(counts, flats, darks):
    dark = darks.mean(axis=0, dtype="f8")
    return -np.log((counts - dark) / (flats.mean(axis=0, dtype="f8") - dark))


def reconstruct(scan, *options, part=np.s_[:, :, :]):
    """That part of the volume, and the report. The volume may be large, so it does not stay."""
    done = recon(
        scan, "-o", "out.h5", "--parts", 1, "--report", "report.json", "--overwrite", *options, status=(0, 1, 2)
    )
    if "--projector tensor needs compute capability" in done.stderr:
        pytest.skip("this GPU is too old for the tensor projector")
    assert done.returncode == 0, done.stderr
    with h5py.File("out.h5") as file:
        data = file["entry/data/data"]
        volume = np.array([data[s, part[1]][:, part[2]] for s in range(len(data))[part[0]]], "f8")
    Path("out.h5").unlink()
    return volume, json.loads(Path("report.json").read_text())
