"""The translations that files state: a helix, motion to undo, or neither."""

from pathlib import Path

import numpy as np
import pytest
from discs import HALF_TURN, save
from stated import DATA, PLAN, for_all_frames, logged, motions, save_nxtomo, store, survey, told
from support import assert_refused

NOISE = np.random.default_rng(3).normal(size=180)


@pytest.mark.parametrize(
    ("microns", "is_named"),
    [
        (HALF_TURN / 30, True),
        (2 * NOISE, True),
        (20.0 * (HALF_TURN == 7), True),
        (0.1 * NOISE, False),
        (0 * NOISE, False),
    ],
)
def test_translations_are_named_if_they_move_the_projections(microns, is_named):
    # The sample is 5 mm aside for the flats, and a pixel is 2 um.
    stated = {"entry/sample/x_translation": for_all_frames(3 + microns / 1000, 8), "entry/sample/x_pixel_size": 2.0}
    scan = store(save_nxtomo(DATA, HALF_TURN), stated)
    assert "x_translation" in motions(scan) if is_named else motions(scan) == ""
    assert motions(scan, "--input", "transmission") == motions(scan)


@pytest.mark.parametrize(
    ("path", "moving", "still"),
    [
        ("exchange/data_shift_x", NOISE, NOISE / 20),
        ("exchange/image_shifts", np.c_[0 * NOISE, NOISE], np.tile([3.0, 8.0], (180, 1))),
        ("exchange/image_shifts", np.array([NOISE, 0 * NOISE]), np.tile([3.0, 8.0], (180, 1)).T),
        ("measurement/instrument/sample/setup/sample_y", HALF_TURN / 100, 0 * HALF_TURN),
        (PLAN + "scan_type", "Helical", "Vertical"),
    ],
)
def test_motion_in_data_exchange_is_named(path, moving, still):
    assert path in motions(store(save(DATA), {path: moving}))
    assert motions(store(save(DATA), {path: still})) == ""


TURNS = np.arange(180) * 5.0
RISE_UM = 32 * TURNS / 360  # 16 rows a turn, with pixels of 2 um.


def helix(microns=RISE_UM, angles=TURNS, axis="y", pixel_um=2.0, **entry):
    stated = {f"entry/sample/{axis}_translation": for_all_frames(3 + microns / 1000, 8)}
    Path("scan.nx").unlink(missing_ok=True)
    return store(save_nxtomo(DATA, angles), stated | {"entry/sample/x_pixel_size": pixel_um}, {"entry": entry})


@pytest.mark.parametrize(
    ("changes", "pitch"),
    [
        ({}, 16),
        ({"microns": -RISE_UM, "axis": "z"}, -16),
        ({"angles": -TURNS}, -16),
        ({"angles": TURNS % 360}, 16),
        ({"microns": RISE_UM + 0.3 * NOISE}, 16),
        ({"axis": "z", "version": 1.3}, 16),
        ({"NeXus_Coordinate_System": "McStas"}, 16),
        ({"microns": RISE_UM / 100}, None),
    ],
)
def test_an_even_rise_gives_the_pitch(changes, pitch):
    found = survey(helix(**changes))
    assert (found["pitch"], found["warnings"] + found["problems"]) == (pytest.approx(pitch, abs=0.05), [])


@pytest.mark.parametrize(
    "changes",
    [
        {"microns": RISE_UM + 2 * NOISE},
        {"microns": 32 * (TURNS // 360)},
        {"microns": RISE_UM**1.1, "pixel_um": None},
        {"axis": "x"},
        {"axis": "y", "version": 1.3},
        {"axis": "z", "version": 2.0},
    ],
)
def test_other_translations_are_no_helix(changes):
    for options in (), ("--pitch", 16):
        found = survey(helix(**changes), *options)
        assert (found["pitch"], found["problems"]) == (None, []) and "_translation" in motions("scan.nx", *options)


def test_two_axes_that_rise_are_no_helix():
    found = survey(store(helix(), {"entry/sample/z_translation": for_all_frames(RISE_UM / 1000)}))
    assert found["pitch"] is None and all(axis + "_translation" in motions("scan.nx") for axis in "yz")


def test_a_rise_needs_the_pixel_size_or_the_pitch():
    scan = helix(pixel_um=None)
    assert_refused("hst-recon", scan, saying=["y_translation", "--pixel-size", "--pitch"])
    assert survey(scan, "--pixel-size", 4)["pitch"] == pytest.approx(8)
    assert told(scan, "--pitch", 16) == told(scan, "--pitch", 0) == ""


def test_the_pitch_follows_the_angles_and_frames_that_are_used():
    assert survey(helix(), "--angles", "0:1800")["pitch"] == pytest.approx(8)
    scan = helix(angles=np.where(TURNS < 800, TURNS, np.nan))
    assert survey(scan, "--skip-missing")["pitch"] == pytest.approx(16)
    kept = np.delete(np.arange(180), [20, 21, 90])
    stated = {"measurement/instrument/sample/setup/sample_y": kept / 1000, "exchange/theta": HALF_TURN}
    assert survey(store(logged(kept), stated), "--pixel-size", 10)["pitch"] == pytest.approx(36)


def test_aps_states_the_pitch():
    scan = store(save(DATA), {PLAN + "scan_type": "Helical"})
    assert "--pitch" in told(scan) and told(scan, "--pitch", 3) == ""
    store(scan, {PLAN + "pixels_y_per_360_deg": -3.5, "measurement/instrument/sample/sample_y": HALF_TURN / 360})
    assert (survey(scan)["pitch"], told(scan), told(scan, "--pixel-size", 1000 / 3.5)) == (-3.5, "", "")
    assert "sample_y rises by 10 rows" in told(scan, "--pixel-size", 100)
    assert survey(store(scan, {PLAN + "scan_type": "Single"}), "--pitch", 0)["pitch"] is None
