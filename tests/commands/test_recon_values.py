"""From counts to values: filters, references and angles, against analytic objects."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from discs import HALF_TURN, assert_correct, assert_same, chords, disc_scan, frames, reported, save, volume_of, warned
from support import CENTER, MU, assert_refused, read_volume


@pytest.mark.parametrize("window", "ramp shepp-logan cosine hamming hann parzen butterworth".split())
def test_every_filter_gives_the_attenuation(window):
    assert_correct(volume_of(disc_scan(), *CENTER, "--filter", window))


@pytest.mark.parametrize("columns", [127, 130])
def test_any_width_keeps_its_size(columns):
    scan, center = disc_scan(columns=columns, center=(columns - 1) / 2), ("--center", (columns - 1) / 2)
    assert_correct(volume_of(scan, *center))
    physics = "--paganin", 50, "--energy", 20, "--distance", 0.01, "--pixel-size", 1
    for options in ("--stripes", "vo"), ("--stripes", "wavelet"), physics:
        volume = volume_of(scan, *center, *options)
        assert volume.shape == (4, columns, columns) and np.isfinite(volume).all()


def test_a_sample_that_fills_the_view_is_not_read_low():
    assert_correct(volume_of(disc_scan(disc=(0, 0, 60)), *CENTER), (0, 0, 60))


@pytest.mark.parametrize("count", [2048, 4097, 16385])
def test_any_number_of_projections(count):
    assert_correct(volume_of(disc_scan(np.arange(count) * 180 / count, rows=1), *CENTER))


@pytest.mark.parametrize("column", [5, 70])
def test_a_dead_pixel_is_counted_and_spares_other_slices(column):
    want = volume_of(disc_scan(), *CENTER)
    with h5py.File("scan.h5", "a") as file:
        for name in "data", "data_white":
            file["exchange"][name][:, 2, column] = 100
    got = volume_of("scan.h5", *CENTER)
    assert warned("1 bad pixel ")
    assert np.array_equal(got[[0, 1, 3]], want[[0, 1, 3]])
    assert_correct(got)


@pytest.mark.parametrize("dtype, bad", [("u2", [0, 50]), ("f4", [0, 50, np.nan, np.inf])])
def test_values_below_the_dark_are_replaced_and_counted(dtype, bad):
    data = frames(MU * chords()).astype(dtype)
    want = volume_of(save(data), *CENTER)
    data[7, 2, 30 : 30 + len(bad)] = bad
    got = volume_of(save(data), *CENTER)
    assert warned(f"{len(bad)} projection values") and np.isfinite(got).all()
    assert_same(got[[0, 1, 3]], want[[0, 1, 3]])
    physics = "--paganin", 50, "--energy", 20, "--distance", 0.01, "--pixel-size", 1
    assert np.isfinite(volume_of("scan.h5", *CENTER, "--stripes", "vo", *physics, "--memory", "3M")).all()
    assert warned(f"{len(bad)} projection values")


def test_references_that_make_no_sense_are_refused():
    data = frames(MU * chords())
    noise = np.random.default_rng(1).poisson(100, (2, 4, 4, 128)).astype("u2")
    assert_refused("hst-recon", save(data, flats=noise[0], darks=noise[1]), *CENTER, saying=["no beam", "--flats"])
    assert_refused("hst-recon", save(data), *CENTER, "--input", "transmission", saying=["--input"])
    assert_refused("hst-recon", save(data, np.full(180, 7.0)), *CENTER, saying=["angles"])


def test_the_median_rejects_a_zinger_in_the_flats():
    flats = np.full((5, 4, 128), 10000, "u2")
    flats[1, :, 60] = 65000
    scan = save(frames(MU * chords()), flats=flats)
    assert_correct(volume_of(scan, *CENTER, "--flat-average", "median"))
    assert np.abs(volume_of(scan, *CENTER)).max() > 2 * MU


def nxtomo(parts, angles):
    """`parts` are (image key, frames)."""
    keys = np.concatenate([[key] * len(stack) for key, stack in parts])
    with h5py.File("scan.nx", "w") as file:
        entry = file.create_group("entry")
        entry.attrs["NX_class"], entry["definition"] = "NXentry", "NXtomo"
        entry["instrument/detector/data"] = np.concatenate([stack for _, stack in parts])
        entry["instrument/detector/image_key"] = keys
        turns = np.zeros(len(keys))
        turns[keys == 0] = angles
        entry["sample/rotation_angle"] = turns
    return "scan.nx"


def test_flats_follow_a_drifting_beam_and_a_dark_series_is_left_out():
    def level(value):
        return np.full((3, 4, 128), value, "u2")

    data = frames(MU * chords(), beam=(9900 - 20 * (np.arange(180) + 0.5))[:, None, None])
    parts = [(2, level(100)), (1, level(10000)), (0, data[:50]), (1, level(101)), (0, data[50:]), (1, level(6400))]
    got = volume_of(nxtomo(parts, HALF_TURN), *CENTER)
    assert warned("series 2 of 3")
    assert_same(got, volume_of(disc_scan(), *CENTER))


@pytest.mark.parametrize("angles", [np.arange(181.0), np.arange(360.0), np.arange(720.0), HALF_TURN[::-1] - 900])
def test_closed_long_and_descending_scans_give_the_same(angles):
    assert_same(volume_of(disc_scan(angles), *CENTER), volume_of(disc_scan(), *CENTER))


def test_uneven_steps_are_weighted():
    assert_correct(volume_of(disc_scan(np.r_[0:90:0.5, 90:180]), *CENTER))
    assert reported("warnings") == []


def test_a_missing_wedge_is_named_and_not_hidden():
    volume = volume_of(disc_scan(np.arange(120.0), disc=(0, 0, 20)), *CENTER)
    assert warned("wedge of 60 degrees")
    assert volume[0, 62:66, 62:66].mean() == pytest.approx(MU * 2 / 3, rel=0.01)


@pytest.mark.skipif(not os.environ.get("HST_TEST_DATA"), reason="HST_TEST_DATA is not set")
def test_the_real_tooth():
    data = Path(os.environ["HST_TEST_DATA"])
    volume_of(data / "tomo/aps_tooth.h5")
    assert reported("center") == pytest.approx(295.8, abs=0.5) and reported("warnings") == []
    with h5py.File(data / "reference/tooth_fbp.h5") as file:  # By scikit-image, on a grid half a pixel off ours.
        want = file["slice"][200:440, 200:440]
    assert read_volume("out.h5")[0, 200:440, 200:440].sum() == pytest.approx(want.sum(), rel=0.01)
