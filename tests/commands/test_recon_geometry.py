"""The axis, binning, half acquisition and laminography, against analytic objects."""

import numpy as np
import pytest
from discs import (
    HALF_TURN,
    assert_correct,
    chords,
    coordinates,
    disc_scan,
    error,
    frames,
    phantom,
    reported,
    save,
    volume_of,
    warned,
)
from support import CENTER, DISC_X, DISC_Y, MU, assert_refused


@pytest.mark.parametrize("center", [63.5, 70, 80.25, 41.1])
def test_the_found_centre_given_back_repeats_the_run(center):
    scan = disc_scan(center=center)
    found = volume_of(scan)
    assert reported("center") == pytest.approx(center, abs=0.25) and reported("warnings") == []
    assert np.array_equal(volume_of(scan, "--center", reported("center")), found)


@pytest.mark.parametrize(
    "options",
    [
        ("--center", 90.3),
        ("--center", 101.7, "--rows", 1),
        ("--center", 88.6, "--range", 360, "--rows", 1),
        ("--center", 30.2, "--range", 360),
        ("--center", 97.4, "--stripes", 0.03, "--zingers", 1e-4),
    ],
    ids=str,
)
def test_the_centre_of_a_noisy_phantom(options):
    volume_of(phantom("--size", 192, "--rows", 24, "--noise", *options), "--slices", 0)
    assert reported("center") == pytest.approx(options[1], abs=0.25) and reported("warnings") == []


def test_the_centre_of_a_wide_sample_in_any_order_of_angles():
    angles = np.random.default_rng(2).permutation(HALF_TURN)
    discs = [(0, 0, 150), (20, 30, 9), (-35, 4, 6), (5, -22, 12), (70, 10, 8)]
    volume_of(save(frames(sum(0.004 * chords(angles, center=68.4, disc=disc) for disc in discs)), angles))
    assert reported("center") == pytest.approx(68.4, abs=0.25) and reported("warnings") == []


@pytest.mark.parametrize("case", ["noise", "empty", "axis outside", "wedge"])
def test_a_doubtful_centre_is_said_to_be(case):
    angles = np.arange(130.0) if case == "wedge" else HALF_TURN
    data = frames(
        MU * chords(angles, center=135 if case == "axis outside" else 63.5) * (case not in ("noise", "empty"))
    )
    volume_of(save(data if case == "empty" else np.random.default_rng(3).poisson(data).astype("u2"), angles))
    assert warned("--sweep") and warned("--center")


@pytest.mark.parametrize("roll", [0.5, -4])
def test_the_roll_of_an_untilted_axis_is_reported_and_aligned(roll):
    scan = phantom("--size", 256, "--projections", 300, "--center", 124.4, "--roll", roll, "--noise")
    volume_of(scan, "--slices", 128, "--align", "center,roll")
    assert reported("roll") == pytest.approx(roll, abs=0.03) and reported("center") == pytest.approx(124.4, abs=0.25)
    volume_of(scan, "--slices", 128)
    assert float(reported("warnings")[0].split("--roll")[1]) == pytest.approx(roll, abs=0.03) and reported("roll") == 0


@pytest.mark.parametrize("turn", [180, 360])
def test_noise_is_not_taken_for_a_roll(turn):
    scan = phantom("--size", 384, "--projections", 400, "--range", turn, "--center", 180.3, "--noise")
    volume_of(scan, "--slices", 128, "--align", "center,roll")
    assert reported("roll") == pytest.approx(0, abs=0.02)
    volume_of(scan, "--slices", 128)
    assert reported("warnings") == []


def test_binning_drops_the_remainder_and_keeps_the_axis_and_the_units():
    scan = disc_scan(rows=17, columns=131, center=65)
    volume = volume_of(scan, "--center", 65, "--bin", 2, "--pixel-size", 3)
    assert volume.shape == (8, 65, 65) and reported("units") == "1/cm"
    assert_correct(volume, pixel=2, mu=MU / 3e-4, air_limit=0.03)
    assert_correct(volume_of(scan, "--center", 65, "--bin", 2), pixel=2, air_limit=0.03)


@pytest.mark.parametrize("center", [15.5, 111.5])
@pytest.mark.parametrize("options", [(), ("--roll", 1e-3)], ids=["upright", "turned"])
def test_half_acquisition_has_no_seam(center, options):
    disc = DISC_X, DISC_Y, 70
    volume = volume_of(disc_scan(np.arange(361.0), center=center, disc=disc), "--center", center, *options)
    assert volume.shape == (4, 224, 224)
    assert_correct(volume, disc)
    x, y = coordinates(224)
    assert np.abs(volume[:, np.hypot(x - DISC_X, y - DISC_Y) < 67] / MU - 1).max() < 0.03


@pytest.mark.parametrize("depth", [40, 80])
def test_laminography_puts_a_ball_in_its_place(depth):
    angles, tilt = np.arange(0, 360, 2.0), np.radians(30)
    turn = np.radians(angles)[:, None, None]
    v, u = np.mgrid[:64, :128]
    u0 = 63.5 + 18 * np.cos(turn) - 10 * np.sin(turn)
    v0 = 31.5 + (-10 * np.cos(turn) - 18 * np.sin(turn)) * np.sin(tilt) + 6 * np.cos(tilt)
    scan = save(frames(MU * 2 * np.sqrt(np.clip(25 - (u - u0) ** 2 - (v - v0) ** 2, 0, None))), angles)
    volume = volume_of(scan, *CENTER, "--tilt", 30, "--depth", depth)
    assert volume.shape == (depth, 128, 128)
    place = np.argwhere(volume > MU / 2).mean(axis=0)
    assert place == pytest.approx([6 + (depth - 1) / 2, 73.5, 81.5], abs=0.5)


def test_a_depth_between_or_beyond_the_rows_samples_them_linearly():
    scan = save(frames(MU * chords()[:, None] * np.arange(1, 5)[:, None]))
    rows = volume_of(scan, *CENTER)
    padded = np.pad(rows, ((2, 2), (0, 0), (0, 0)))
    assert error(volume_of(scan, *CENTER, "--depth", 8), padded) < 1e-3
    assert error(volume_of(scan, *CENTER, "--depth", 7), (padded[1:] + padded[:-1]) / 2) < 1e-3


def test_a_centre_sweep_over_half_a_turn():
    stack = volume_of(phantom("--size", 128, "--rows", 4, "--center", 65), "--sweep", "center=62:68:0.5")
    assert stack.shape == (13, 128, 128) and reported("best") == 65
    volume_of("phantom.h5", "--sweep", "center=66:69:1")
    assert reported("best") == 66 and warned("end of the sweep")


@pytest.mark.parametrize("start", [("--tilt", 29), ("--tilt", 19, "--roll", 3, "--center-row", 60)], ids=str)
def test_alignment_from_five_degrees_off(start):
    truth = "--center", 86.2, "--tilt", 24, "--roll", -2
    scan = phantom("--sample", "plate", "--size", 160, "--rows", 101, "--projections", 200, "--noise", *truth)
    volume_of(scan, *start, "--align", "center,tilt,roll", "--depth", 1)
    center = 86.2 + (10 * np.tan(np.radians(2)) if "--center-row" in start else 0)
    assert [reported(key) for key in ("center", "tilt", "roll")] == pytest.approx([center, 24, -2], abs=0.25)
    assert reported("warnings") == []


def test_alignment_of_noise_is_not_trusted():
    noise = np.random.default_rng(5).poisson(10000, (120, 48, 64)).astype("u2")
    volume_of(save(noise, np.arange(120) * 3.0), "--tilt", 20, "--align", "center,tilt", "--depth", 1)
    assert warned("doubtful")


def test_a_tilted_half_turn_gets_a_warning():
    volume_of(disc_scan(), *CENTER, "--tilt", 10)
    assert warned("less than a full turn")


@pytest.mark.parametrize(
    "options",
    [
        ("--tilt", 90),
        ("--tilt", -95),
        ("--slices", "3:3"),
        ("--slices", "3:1"),
        ("--slices", "0:4:0"),
        ("--region", "0:129,0:5"),
        ("--region", "9:5,0:5"),
        ("--sweep", "tilt=1:5:0"),
        ("--sweep", "center=70:60:1"),
        ("--sweep", "tilt=80:90:1"),
        ("--center", 128),
        ("--bin", 5),
        ("--half-acquisition", "on"),
    ],
    ids=str,
)
def test_impossible_geometry_is_refused_by_name(options):
    assert_refused("hst-recon", disc_scan(), *CENTER, *options, saying=[options[0]], status=2)
