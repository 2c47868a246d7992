"""hst-integrate with real detectors: their marks, their masks and their shapes."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from stated import store
from support import run

SIDE = 64
PLAIN = '"pixel1": 1e-3, "pixel2": 1e-3'


def integrate(frames, *options, detector="Detector", config=PLAIN, beam_m=0.032):
    """Returns the patterns, and the warnings."""
    geometry = f"Distance: 0.5\nPoni1: {beam_m}\nPoni2: {beam_m}\nRot1: 0\nRot2: 0\nRot3: 0\n"
    Path("setup.poni").write_text(f"Detector: {detector}\nDetector_config: {{{config}}}\n{geometry}")
    name = frames if isinstance(frames, str) else store("frames.h5", {"frames": frames})
    common = "--poni", "setup.poni", "-o", "out.h5", "--overwrite", "--quiet", "--unit", "r_mm", "--no-solid-angle"
    done = run("hst-integrate", name, *common, *(options if "--bins" in options else ("--bins", 8, *options)))
    with h5py.File("out.h5") as file:
        return {key: values[()] for key, values in file["entry/data"].items()}, done.stderr


@pytest.mark.parametrize(("dtype", "marks"), [("u4", [2**32 - 1]), ("i4", [2**31 - 1]), ("i4", [-1, -2]), ("i2", [-1])])
def test_marked_pixels_are_left_out_and_counted(dtype, marks):
    frames = np.full((3, SIDE, SIDE), 7, dtype)
    frames[:, 20] = marks[0]
    frames[1, 40, 5:11] = marks[-1]
    got, warnings = integrate(frames)
    assert got["intensity"] == pytest.approx(7)
    assert got["count"].sum(axis=1) == pytest.approx(SIDE**2 - np.array([64, 70, 64]))
    assert "up to 70 pixels" in warnings
    assert integrate(frames[0], f"--dummy={marks[0]}")[1] == ""


def test_negative_noise_and_saturated_short_counts_are_values():
    noise = np.random.default_rng(1).normal(0, 4, (SIDE, SIDE)).round().astype("i4")
    for frame in noise, np.full((SIDE, SIDE), 65535, "u2"), np.full((SIDE, SIDE), -1, "f4"):
        got, warnings = integrate(frame)
        assert (got["intensity"] * got["count"]).sum() == pytest.approx(frame.sum(dtype="f8"), rel=1e-3)
        assert warnings == ""
    got, _ = integrate(noise, detector="Pilatus1M", config=PLAIN + ', "max_shape": [64, 64]')
    assert got["count"].sum() == pytest.approx((noise >= 0).sum())


@pytest.mark.parametrize("place", ["instrument/detector", "instrument/detector/detectorSpecific", "data"])
def test_the_files_own_mask_is_used(place):
    frames, mask = np.full((2, SIDE, SIDE), 7, "u2"), np.zeros((SIDE, SIDE), "u4")
    frames[:, 9, :5], mask[9, :5], mask[10] = 5000, 1 << 4, 1 << 31
    store("data.h5", {"frames": frames})
    name = store(
        "master.h5",
        {"entry/data/data_000001": h5py.ExternalLink("data.h5", "frames"), f"entry/{place}/pixel_mask": mask},
    )
    for named in name, name + "::/entry/data/data_000001":
        got, warnings = integrate(named)
        assert got["intensity"] == pytest.approx(7)
        assert got["count"].sum(axis=1) == pytest.approx(SIDE**2 - 5)
        assert "5 pixels" in warnings and "pixel_mask" in warnings
    assert "not used" in integrate(store(name, {f"entry/{place}/pixel_mask": mask[1:]}))[1]


@pytest.mark.parametrize(("stated_m", "words"), [(2e-4, "binned to 3200 um"), (32e-4, "")])
def test_a_ring_in_a_binned_frame_keeps_its_radius(stated_m, words):
    # The detector is 409.6 mm wide.
    radius_mm = 3.2 * np.hypot(*(np.mgrid[:128, :128] - 63.5))
    ring = np.exp(-(((radius_mm - 120) / 5) ** 2))
    config = f'"pixel1": {stated_m}, "pixel2": {stated_m}'
    got, warnings = integrate(ring, "--bins", 200, detector="Perkin", config=config, beam_m=0.2048)
    assert np.average(got["radial"], weights=got["intensity"][0]) == pytest.approx(120, abs=0.2)
    assert words in warnings if words else warnings == ""


@pytest.mark.parametrize(
    ("shape", "words"), [((195, 487), ""), ((487, 195), "195 x 487"), ((100, 400), "cut to that size")]
)
def test_frames_are_held_against_the_named_detector(shape, words):
    got, warnings = integrate(np.ones(shape, "i4"), detector="Pilatus100k", config="", beam_m=0)
    assert got["radial"][-1] == pytest.approx(0.172 * np.hypot(*shape) * 15 / 16, rel=1e-3)
    assert words in warnings if words else warnings == ""
