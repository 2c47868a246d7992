"""Time series, projections left out, sweeps of any option, and the mask and turn of a slice."""

import os
from dataclasses import replace

import h5py
import numpy as np
import pytest
from cones import Cone, scattered, volume_of
from support import DEVICE, assert_refused, read_record, read_volume, recon

SMALL = Cone(angles=np.arange(0, 180, 3.0), source=None, rows=12, columns=48, center=23.9)
SMALL.blobs = scattered(8, reach=12, height=2)
BUDGET = "--gpu-memory" if DEVICE == "cuda" else "--memory"
TURNS = np.arange(0, 900, 3.0)


def at_time(scan, half_turns):
    return replace(scan, blobs=scan.blobs + [2 * half_turns - 4, 0, 0, 0, 0])


class Moving(Cone):
    """The blobs take a step after each 60 projections."""

    def paths(self):
        still = Cone(**vars(self))
        steps = range(0, len(self.angles), 60)
        return np.concatenate([replace(at_time(still, k // 60), angles=self.angles[k : k + 60]).paths() for k in steps])


def moving(**changes):
    return Moving(**{**vars(SMALL), "angles": TURNS, **changes})


def difference(volume, other):
    return np.linalg.norm(volume.astype("f8") - other) / np.linalg.norm(other)


@pytest.mark.parametrize(
    ("angles", "labels"),
    [(TURNS, TURNS), (TURNS, TURNS % 360), (-TURNS, -TURNS), (TURNS % 180, None), (180 - abs(TURNS % 360 - 180), None)],
    ids=["counted", "wrapped", "backwards", "returning", "to and fro"],
)
def test_each_volume_shows_its_own_time(angles, labels):
    series, _ = volume_of(moving(angles=angles).write(labels), *SMALL.options(), "--series", 180)
    assert series.shape == (5, 12, 48, 48)
    assert max(at_time(SMALL, time).error(volume, radius=22) for time, volume in enumerate(series)) < 0.05


@pytest.mark.parametrize(
    ("changes", "window", "options"),
    [
        ({}, "180:60", ()),
        ({}, "210:45", ("--bin", 2, "--slices", "1:6:2", "--region", "2:20,3:17", "--mask", 0.7)),
        ({}, "180:240", ("--zingers", 0.2, "--unsharp", "0.5,1")),
        ({}, "180:30", (BUDGET, "700K")),
        ({"roll": 2, "center": 9.5}, "360:120", ()),
        ({}, "180:150", ("--stripes", "vo", "--shifts", ",".join(f"{k % 3}:{k % 2 / 2}" for k in range(300)))),
        ({"tilt": 15}, "360:270", ("--stripes", "wavelet")),
        ({"source": 120}, "240:300", ("--rotation", "forward")),
        ({}, "180:330", ("--method", "sirt", "--iterations", 5)),
    ],
    ids=["sliding", "part", "gaps", "budget", "half", "rings", "tilt", "cone", "solver"],
)
def test_a_window_equals_its_projections_alone(changes, window, options):
    scan = moving(**changes)
    options = (scan.write(), *scan.options(), *options, "--projector", "exact", "--quiet", "--overwrite")
    recon(*options, "--series", window, "-o", "series.h5")
    series, (length, step) = read_volume("series.h5"), (int(degrees) // 3 for degrees in window.split(":"))
    assert len(series) == (300 - length) // step + 1
    for time in (0, 1, len(series) - 1):
        recon(*options, "--projections", f"{time * step}:{time * step + length}", "-o", "one.h5")
        assert difference(series[time], read_volume("one.h5")) < (0.02 if "sirt" in options else 1e-4)


def test_a_series_finds_one_centre_and_one_range():
    scan = moving()
    scan.write()
    floats, report = volume_of("scan.h5", "--series", "180:90")
    assert report["center"] == pytest.approx(scan.center, abs=0.3)
    stored, _ = volume_of("scan.h5", "--series", "180:90", "--dtype", "uint16")
    record = read_record("out.h5")
    assert difference(stored * record["scaling_factor"] + record["offset"], floats) < 1e-3


def test_frames_left_out_move_no_window():
    def blank(counts):
        counts[[0, 70]] = 0

    moving().write(harm=blank)
    series, _ = volume_of("scan.h5", *SMALL.options(), "--series", 180, "--exclude", "1,130:132", warning="left out")
    assert max(at_time(SMALL, time).error(volume, radius=22) for time, volume in enumerate(series)) < 0.08


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--series", 1000), ["longer than the scan", "900"]),
        (("--series", 3.14), ["too short", "degrees"]),
        (("--series", "180:1"), ["repeat"]),
        (("--series", "180:-5"), ["--series"]),
        (("--series", 180, "--exclude", "60:120"), ["volume 1"]),
        (("--series", 180, "--pitch", 3), ["helix"]),
        (("--series", 180, "--sweep", "center=1:3:1"), ["--sweep", "--series"]),
        (("--exclude", "5,300"), ["--exclude 300", "300 projections"]),
        (("--exclude", "5,,6"), ["--exclude"]),
        (("--sweep", "bin=1:3:1"), ["paganin"]),
        (("--sweep", "cutoff=0.5:1.5:0.5"), ["--cutoff"]),
        (("--sweep", "strength=1:3:1"), ["--method tv"]),
        (("--sweep", "stripe-width=3:9:2"), ["--stripes"]),
        (("--sweep", "cutoff=0.5:1:0.5", "--slices", "2:5"), ["one slice"]),
        (("--mask", 90), ["--mask"]),
    ],
)
def test_refusals(options, words):
    assert_refused("hst-recon", moving().write(), "--center", 23.9, *options, saying=words)


def test_turns_that_differ_get_a_note():
    assert "--series" in recon(moving().write(photons=20000), *SMALL.options(), "-o", "a.h5").stderr
    assert "--series" not in recon(replace(SMALL, angles=TURNS).write(photons=20000), *SMALL.options()).stderr


def test_excluded_projections_play_no_part():
    options = (*SMALL.options(), "--repair", "off")
    SMALL.write()
    with h5py.File("scan.h5", "r+") as file:
        for k in 7, 20, 21, 59:
            file["exchange/data"][k] = 3000
    volume, _ = volume_of("scan.h5", *options, "--exclude", "7,20:22,59:")
    shorter = replace(SMALL, angles=np.delete(SMALL.angles, [7, 20, 21, 59]))
    assert difference(volume, volume_of(shorter.write(), *options)[0]) < 1e-5


PHYSICS = ("--energy", 20, "--distance", 0.02, "--pixel-size", 1)


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("paganin", (10, 30, 50), (*PHYSICS, "--bin", 2)),
        ("stripe-width", (5, 9, 13), ("--stripes", "vo")),
        ("cutoff", (0.2, 0.6, 1), ("--dtype", "uint16", "--range", "-0.1:0.1")),
        ("strength", (0.1, 1.1, 2.1), ("--method", "tv", "--iterations", 5)),
        ("iterations", (1, 2, 3), ("--method", "cgls")),
        ("hardening", (0, 0.5, 1), ()),
    ],
)
def test_a_sweep_of_any_option_has_the_slice_of_each_value(name, values, options):
    options = (SMALL.write(photons=3000), "--center", SMALL.center, "--slices", 3, *options)
    sweep = f"{name}={values[0]}:{values[2]}:{values[1] - values[0]:g}"
    stack, report = volume_of(*options, "--sweep", sweep, "--preview", "sheet.png")
    assert len(stack) == 3 and not report.get("scores") and os.path.exists("sheet.png")
    assert difference(stack[0], stack[2]) > 1e-3
    for image, value in zip(stack, values):
        assert difference(image, volume_of(*options, f"--{name}", value)[0][0]) < 2e-3


def test_a_solver_sweeps_the_centre_by_its_residual():
    scan = replace(SMALL, angles=np.arange(0, 360, 6.0))
    _, report = volume_of(scan.write(), "--method", "cgls", "--sweep", "center=21.9:25.9:1")
    assert report["best"] == 23.9


@pytest.mark.parametrize("options", [(), ("--tilt", 10), ("--method", "cgls", "--iterations", 3)])
def test_the_turn_and_the_mask(options):
    options = (replace(SMALL, angles=np.arange(0, 360, 6.0)).write(), "--center", SMALL.center, *options)
    plain, turned = (volume_of(*options, *more)[0] for more in ((), ("--rotate", 90, "--mask", 0.8)))
    inside = np.hypot(*(np.mgrid[:48, :48] - 23.5)) <= 0.8 * 24
    assert difference(turned[:, inside], np.rot90(plain, axes=(1, 2))[:, inside]) < 0.01
    assert not turned[:, ~inside].any() and turned[6, inside].all()
