"""Ring removal, judged against the same scan without stripes."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from discs import chords, coordinates, error, frames, reported, save, volume_of
from support import assert_refused, recon

HALF, FULL = np.arange(0, 180, 0.75), np.arange(0, 360, 1.0)
CENTER = "--center", 95.5
DATA = Path(os.environ.get("HST_TEST_DATA", ""), "sinograms")
needs_data = pytest.mark.skipif(not os.environ.get("HST_TEST_DATA"), reason="HST_TEST_DATA is not set")
FOAM = [((0, 0, 70), 0.008), *(((x, y, 7), -0.008) for x, y in np.random.default_rng(1).uniform(-42, 42, (9, 2)))]


def tube(offset, thickness=6):
    return [((offset, offset / 2, 86), 0.01), ((offset, offset / 2, 86 - thickness), -0.01)]


def scan_of(discs, gains=0, angles=HALF, columns=192, center=95.5, harm=lambda counts: None):
    paths = sum(mu * chords(angles, columns, center, disc) for disc, mu in discs)
    counts = frames(paths[:, None] + gains + np.random.default_rng(0).normal(0, 0.005, (len(angles), 7, columns)))
    harm(counts)
    return save(counts, angles)


def pixel_gains(size=0.02, columns=192):
    return np.random.default_rng(2).normal(0, size, (7, columns))


def left_of_rings(discs, gains, *options, **geometry):
    """The share of the error that remains, and the slices without stripes and with them removed."""
    center = "--center", geometry.get("center", 95.5)
    want = volume_of(scan_of(discs, **{**geometry, "harm": lambda counts: None}), *center)[3]
    scan = scan_of(discs, gains, **geometry)
    raw, got = (volume_of(scan, *center, "--repair", "off", *more)[3] for more in ((), options))
    inside = np.hypot(*coordinates(len(want))) < len(want) / 2 - 4
    return error(got[inside], want[inside]) / error(raw[inside], want[inside]), want, got


@pytest.mark.parametrize("offset", [0, 1.5, 5])
@pytest.mark.parametrize(
    ("options", "most"),
    [(("auto",), 0.35), (("sort", "--stripe-width", 5), 0.8), (("mean",), 0.8)],
    ids=["auto", "sort", "mean"],
)
def test_rings_go_and_a_tube_stays(options, most, offset):
    left, want, got = left_of_rings(FOAM + tube(offset), pixel_gains(), "--stripes", *options)
    x, y = coordinates(192)
    wall = abs(np.hypot(x - offset, y - offset / 2) - 83) < 1.5
    assert left < most and got[wall].mean() == pytest.approx(want[wall].mean(), rel=0.04 if most < 0.5 else 0.1)


@pytest.mark.parametrize(
    "discs", [FOAM + tube(0), FOAM + tube(1, 1.5), [FOAM[0], ((0, 0, 3), 0.04)]], ids=["tube", "thin tube", "fibre"]
)
def test_auto_leaves_a_scan_without_stripes(discs):
    scan = scan_of(discs)
    want = volume_of(scan, *CENTER)
    assert error(volume_of(scan, *CENTER, "--stripes", "auto"), want) < 0.015 and not reported("warnings")


def test_auto_keeps_the_wall_of_a_half_acquisition():
    geometry = {"angles": FULL, "columns": 116, "center": 20.3}
    left, want, got = left_of_rings(FOAM + tube(0), pixel_gains(columns=116), "--stripes", "auto", **geometry)
    wall = abs(np.hypot(*coordinates(len(want))) - 83) < 1.5
    assert left < 0.5 and got[wall].mean() == pytest.approx(want[wall].mean(), rel=0.05)


@pytest.mark.parametrize("columns", [slice(130, 131), slice(95, 96), slice(60, 70)], ids=["lone", "axis", "band"])
def test_auto_removes_stripes_that_all_rows_share(columns):
    gains = np.zeros(192)
    gains[columns] = 0.2
    assert left_of_rings(FOAM + tube(0), gains, "--stripes", "auto")[0] < 0.25


def test_auto_bridges_a_stuck_column():
    def stick(counts):
        counts[:, :, 120:122] = 4000

    assert left_of_rings(FOAM, 0, "--stripes", "auto", harm=stick)[0] < 0.25


@pytest.mark.parametrize("options", [(), ("--roll", 1), ("--bin", 2, "--unsharp", "0.5,1")], ids=str)
@pytest.mark.parametrize("method", ["auto", "sort", "mean"])
def test_slices_do_not_depend_on_the_budget(method, options):
    call = scan_of(FOAM + tube(1), pixel_gains()), *CENTER, "--stripes", method, "--projector", "exact", *options
    whole = volume_of(*call)
    assert error(volume_of(*call, "--slices", 2), whole[2:3]) < 1e-4
    assert error(volume_of(*call, "--memory", "4M", "--gpu-memory", "6M"), whole) < 1e-4


@pytest.mark.parametrize(
    ("method", "option", "weak", "strong"),
    [
        ("sort", "--stripe-width", 3, 15),
        ("vo", "--stripe-width", "3,3", "15,41"),
        ("wavelet", "--stripe-width", 3, 32),
        ("mean", "--stripe-width", 3, 15),
        ("auto", "--stripe-snr", 1000, 3),
    ],
)
def test_each_knob_removes_more(method, option, weak, strong):
    def ring_left(value):
        call = *CENTER, "--repair", "off", "--stripes", method, option, value
        gains = pixel_gains(0.001)
        without = volume_of(scan_of([((40, 0, 30), 0.002)], gains), *call)
        gains[:, 70:74] += 0.1
        return np.linalg.norm(volume_of(scan_of([((40, 0, 30), 0.002)], gains), *call) - without)

    assert ring_left(strong) < 0.7 * ring_left(weak)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--stripe-width", 5), ["--stripe-width", "--stripes"]),
        (("--stripes", "sort", "--stripe-snr", 2), ["--stripe-snr", "auto"]),
        (("--stripes", "sort", "--stripe-width", "5,21"), ["one number"]),
        (("--stripes", "vo", "--stripe-width", 85), ["83"]),
        (("--stripes", "mean", "--stripe-sigma", 1e6), ["at most 100"]),
    ],
)
def test_a_knob_that_cannot_work_is_refused(scan, options, words):
    assert_refused("hst-recon", scan, *options, saying=words)


def cleaned(sinogram, angles, kind, center):
    scan = save(sinogram[:, None].astype("f4"), angles)
    call = "--input", kind, "--center", center, "--repair", "off", "--stripes", "auto"
    recon(scan, *call, "--product", "projections", "-o", "clean.h5")
    with h5py.File("clean.h5") as file:
        return file["exchange/data"][:, 0]


def roughness(sinogram, width):
    """Of the mean over the angles, beside its own running mean."""
    mean = sinogram.mean(axis=0, dtype="f8")
    return np.abs(mean - np.convolve(mean, np.ones(width) / width, "same"))[width:-width]


@needs_data
def test_real_rings_of_many_widths_go():
    with h5py.File(DATA / "dls_i12_dendrite.h5") as file:
        raw, angles = file["exchange/data"][:, 0], file["exchange/theta"][()]
    got = cleaned(raw, angles, "attenuation", 629.5)
    assert np.median(roughness(got, 21)) < np.median(roughness(raw, 21)) / 2
    assert got.sum() == pytest.approx(raw.sum(), rel=0.005)


@needs_data
def test_a_real_saturated_band_goes():
    with h5py.File(DATA / "dls_i12_wide_stripe.h5") as file:
        raw = file["exchange/data"][:, 0]
    got, was = cleaned(raw, np.arange(800) * 0.225, "transmission", 100), -np.log(raw)
    beside = np.linspace(was[:, 180].mean(), was[:, 221].mean(), 42)[9:33]
    assert got[:, 189:213].mean(axis=0) == pytest.approx(beside, rel=0.08)
    assert np.abs(got - was)[:, :150].mean() < 0.01


@needs_data
def test_real_flickering_columns_go():
    raw = tifffile.imread(DATA / "sarepy_neutron_360.tif") / 46904
    got = cleaned(raw, np.linspace(0, 360, len(raw)), "transmission", 244.9)
    for column in 314, 346:
        assert np.abs(got[:, column] - (got[:, column - 2] + got[:, column + 2]) / 2).max() < 0.3
