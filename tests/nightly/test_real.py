"""Public scans in the folder $HST_TEST_DATA: the axis that hst finds, and every projector's values."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from reference import Setup
from scans import attenuation, reconstruct

DATA = os.environ.get("HST_TEST_DATA")
pytestmark = pytest.mark.skipif(not DATA, reason="HST_TEST_DATA is not set")


def read(name, *datasets):
    with h5py.File(Path(DATA, name)) as file:
        return Path(DATA, name), *(file["exchange"][dataset][()] for dataset in datasets)


def test_tooth(projector, assert_close):
    scan, angles, *frames = read("tomo/aps_tooth.h5", "theta", "data", "data_white", "data_dark")
    part = np.s_[:, 100:540:4, 100:540:4]
    got, report = reconstruct(scan, "--projector", projector, "--units", "pixel", part=part)
    assert report["center"] == pytest.approx(295.8, abs=0.5)
    want = Setup(2, 640, angles.astype("f8"), report["center"]).volume(attenuation(*frames), part)
    assert_close(got, want, report["projector"])


def test_dendrite_whose_angles_start_after_46_turns(projector, assert_close):
    scan, angles, frames = read("sinograms/dls_i12_dendrite.h5", "theta", "data")
    part = np.s_[:, ::10, ::10]
    got, report = reconstruct(scan, "--input", "attenuation", "--projector", projector, part=part)
    assert report["center"] == pytest.approx(629.5, abs=0.5)
    # The steps are not quite even, so each projection counts for half the gaps on its two sides.
    gaps = np.diff(angles.astype("f8"), append=float(angles[0]) + 180)
    shares = (gaps + np.roll(gaps, 1)) / 2 / gaps.mean()
    want = Setup(1, 1260, angles.astype("f8"), report["center"]).volume(frames * shares[:, None, None], part)
    assert_close(got, want, report["projector"])


def test_laminography_of_a_chip(projector, assert_close):
    scan, angles, frames = read("lamino/tike_chip_lamino.h5", "theta", "data")
    setup, part = Setup(64, 64, angles.astype("f8"), 32, tilt=30), np.s_[::6, :, :]
    projector = "auto" if projector == "tensor" else projector  # It cannot do a tilt.
    got, report = reconstruct(scan, *setup.options(), "--input", "attenuation", "--projector", projector, part=part)
    assert_close(got, setup.volume(frames, part), report["projector"])
