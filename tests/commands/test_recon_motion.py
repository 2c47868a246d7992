"""Samples that move: shifts that are given, stated by the scan, or found."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from cones import Cone, helix, scattered, volume_of
from stated import store
from support import OUTPUTS, assert_refused, read_record, read_volume, recon

HALF, FULL = np.arange(0, 180, 1.5), np.arange(0, 360, 3.0)
STILL = Cone(angles=HALF, source=None, rows=36)
PLATE = replace(STILL, angles=FULL, tilt=25, rows=56, blobs=scattered(40, height=2))


def jitter(size, count=120, seed=5):
    return np.random.default_rng(seed).normal(0, size, (count, 2))


def shaken(scan=STILL, size=1.5):
    return replace(scan, shifts=jitter(size, len(scan.angles)))


def table(shifts):
    np.savetxt("shifts.csv", shifts, delimiter=",", header="column,row", comments="")
    return "--shifts", "shifts.csv"


def misplaced(report, scan):
    """The rms error in each direction, but for what only moves the sample or the axis."""
    turn, lean = np.radians(scan.angles), np.sin(np.radians(scan.tilt))
    cos, sin, one = np.cos(turn), np.sin(turn), np.ones_like(turn)
    moves = np.array([[one, 0 * one], [0 * one, one], [cos, -sin * lean], [sin, cos * lean]]).reshape(4, -1).T
    error = (np.array(report["shifts"]) - (0 if scan.shifts is None else scan.shifts)).T.ravel()
    error -= moves @ np.linalg.lstsq(moves, error, rcond=None)[0]
    return np.sqrt((error.reshape(2, -1) ** 2).mean(axis=1)).max()


def difference(volume, other):
    return np.linalg.norm(volume - other) / np.linalg.norm(other)


@pytest.mark.parametrize(
    ("scan", "options"),
    [
        (STILL, ()),
        (STILL, ("--bin", 2, "--exclude", "3,40:43")),
        (replace(STILL, roll=2), ("--stripes", "auto", "--memory", "3M")),
        (PLATE, ()),
        (Cone(angles=FULL), ("--rotation", "forward")),
        (helix(source=None, angles=np.arange(0, 900, 4.0)), ()),
        (STILL, ("--method", "cgls", "--iterations", 8, "--slices", "16:20")),
    ],
    ids=["plain", "binned", "stored", "tilt", "cone", "helix", "solver"],
)
def test_given_shifts_give_the_volume_of_a_still_stage(scan, options):
    steady, _ = volume_of(scan.write(), *scan.options(), *options)
    moving = shaken(scan, 1)
    volume, report = volume_of(moving.write(), *scan.options(), *options, *table(moving.shifts))
    middle = (slice(None), slice(steady.shape[1] // 8, -steady.shape[1] // 8))
    assert difference(volume[middle], steady[middle]) < 0.03
    assert np.allclose(report["shifts"], moving.shifts)


@pytest.mark.parametrize("seed", range(3))
def test_whole_shifts_are_undone_exactly_under_any_budget(seed):
    random = np.random.default_rng(seed)
    scan = replace(STILL, blobs=scattered(reach=22, height=2, seed=seed), shifts=random.integers(-3, 4, (120, 2)))
    options = (*scan.options(), "--projector", "exact")
    steady, _ = volume_of(replace(scan, shifts=None).write(), *options)
    budget = ("--memory", f"{random.integers(900, 3000)}K") if os.environ.get("HST_DEVICE") != "cuda" else ()
    assert difference(volume_of(scan.write(), *options, *table(scan.shifts), *budget)[0], steady) < 2e-3


def test_the_centre_is_found_with_given_shifts():
    scan = shaken(size=2)
    assert volume_of(scan.write(), *table(scan.shifts))[1]["center"] == pytest.approx(scan.center, abs=0.1)


@pytest.mark.parametrize(
    "write",
    [
        lambda rows: "".join(f"{u} {v}\n" for u, v in rows),
        lambda rows: "\ufeffrow;column\r\n" + "".join(f"{v};{u}\r\n".replace(".", ",") for u, v in rows),
        lambda rows: "# Shifts\n# n\tangle\tdx\tdy\n" + "".join(f"{k}\t0\t{u}\t{v}\n" for k, (u, v) in enumerate(rows)),
        lambda rows: ",du,dv\n" + "".join(f'{k},"{u}",{v}\n' for k, (u, v) in enumerate(rows)) + "\n",
        lambda rows: "file,du,dv,remark\n,px,px,\n" + "".join(f'a.tif,{u},{v},"fine, 2 tries"\n' for u, v in rows),
        lambda rows: json.dumps(rows),
    ],
    ids=["plain", "spreadsheet", "log", "numbered", "remarks", "json"],
)
def test_tables_as_people_save_them(write):
    shifts = jitter(1).round(2).tolist()
    Path("shifts.txt").write_text(write(shifts))
    assert volume_of(STILL.write(), *STILL.options(), "--slices", 9, "--shifts", "shifts.txt")[1]["shifts"] == shifts


def test_shifts_come_back_from_a_dataset_a_report_and_every_volume():
    scan = shaken()
    store(scan.write(), {"mine/by_line": scan.shifts, "mine/by_column": scan.shifts.T})
    options = ("scan.h5", *scan.options(), "--slices", "17:19")
    for output, more in OUTPUTS.items():
        recon(*options, "--shifts", "scan.h5::/mine/by_line", "-o", f"first-{output}", *more, "--report", "first.json")
    for name in ["scan.h5::/mine/by_column", "first.json", *(f"first-{output}" for output in OUTPUTS)]:
        assert np.array_equal(volume_of(*options, "--shifts", name)[0], read_volume("first-out.h5"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2\n" * 119, ["119 shifts", "120 projections"]),
        ("1,2\n3\n", ["shifts.csv", "line 2"]),
        ("1.5,2\nnan,4\n", ["line 2", "nan"]),
        ("du,dv\nn/a,4\n" + "1,2\n" * 120, ["line 2", "n/a"]),
        ("1,2\n1," + "\u4e00" * 20, ["'" + "\u4e00" * 13 + "'"]),
        ("1 2 3 4\n" * 120, ["4 numbers"]),
        ("x (um),y (um)\n" + "1,2\n" * 120, ["lengths"]),
        ("1,2\n" * 119 + "0,500\n", ["projection 119", "off the detector"]),
        ("", ["shifts.csv"]),
        ('{"center": 3}', ["no shifts"]),
    ],
    ids=["short", "ragged", "nan", "first", "long", "wide", "unit", "far", "empty", "report"],
)
def test_a_bad_table_is_refused(text, words):
    Path("shifts.csv").write_text(text)
    assert_refused("hst-recon", STILL.write(), "--shifts", "shifts.csv", saying=words)


DRIFT = np.outer((HALF / 180) ** 2, [5, 3]) + jitter(0.3)
WIDE = replace(STILL, columns=136, center=70.3, rows=72)
JUMPS = np.repeat(np.random.default_rng(2).uniform(-1, 1, (12, 2)) * [18, 14], 10, axis=0) + jitter(1)


@pytest.mark.parametrize(
    ("scan", "options", "within"),
    [
        (STILL, (), 0.05),
        (shaken(), (), 0.08),
        (replace(STILL, shifts=DRIFT), (), 0.1),
        (replace(STILL, shifts=DRIFT, angles=HALF.reshape(-1, 4).T.ravel()), (), 0.1),
        (replace(WIDE, shifts=JUMPS), (), 0.1),
        (replace(STILL, angles=FULL, shifts=np.outer(FULL > 140, [12, 3])), (), 0.1),
        (shaken(replace(STILL, roll=3)), ("--roll", 3), 0.1),
        (shaken(replace(STILL, angles=FULL, columns=56, center=14.4)), (), 0.15),
        (shaken(replace(PLATE, blobs=scattered(200, reach=80, height=2))), (), 0.1),
        (shaken(PLATE), (), 0.1),
        (shaken(Cone(angles=FULL)), (), 0.1),
    ],
    ids=["still", "jitter", "drift", "interlaced", "jumps", "grazing", "roll", "half", "wide plate", "plate", "cone"],
)
def test_shifts_are_found(scan, options, within):
    _, report = volume_of(scan.write(photons=5000), *scan.beam(), *options, "--align", "shifts", "--slices", 18)
    assert misplaced(report, scan) < within


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("angles", [HALF, FULL], ids=["half", "full"])
def test_slips_that_last_are_found(angles, seed):
    """Each place of the sample has other rows, and no frame is lost for that."""
    random = np.random.default_rng(seed)
    slips = np.array([[11, -8], [3, -2], [-8, 6]])[np.searchsorted([random.integers(30, 50), 62], range(120))]
    scan = replace(WIDE, angles=angles, blobs=scattered(12, height=7, seed=seed), shifts=slips + jitter(seed / 2))
    _, report = volume_of(scan.write(photons=3000), "--align", "shifts", "--slices", 36)
    assert misplaced(report, scan) < 0.1 and not report["warnings"]


def test_found_shifts_and_centre_make_the_volume_and_repeat_it():
    scan = shaken()
    moves = np.stack([np.ones(120), np.cos(np.radians(HALF)), np.sin(np.radians(HALF))], axis=1)
    scan.shifts[:, 0] -= moves @ np.linalg.lstsq(moves, scan.shifts[:, 0], rcond=None)[0]
    scan.shifts[:, 1] -= scan.shifts[:, 1].mean()
    volume, report = volume_of(scan.write(), "--align", "shifts")
    assert scan.error(volume) < 0.04 and report["center"] == pytest.approx(scan.center, abs=0.15)
    assert "already whole" in recon("scan.h5", "--align", "shifts", "-o", "out.h5", "--resume").stderr
    os.rename("out.h5", "first.h5")
    assert np.array_equal(volume_of("scan.h5", "--shifts", "first.h5", "--center", report["center"])[0], volume)
    # A centre that is given stays.
    volume, report = volume_of("scan.h5", "--align", "shifts", "--center", 44)
    assert scan.error(volume) < 0.04 and report["center"] == 44


def test_a_roll_is_found_with_the_shifts():
    scan = shaken(replace(STILL, roll=2, rows=64, blobs=scattered(60, height=22)))
    _, report = volume_of(scan.write(), "--align", "shifts,roll", "--slices", 30)
    assert report["roll"] == pytest.approx(2, abs=0.2) and misplaced(report, scan) < 0.1


def test_a_rod_gets_no_vertical_shifts():
    rods = np.concatenate([scattered(8, height=0) + [0, 0, z, 0, 0] for z in range(-30, 31, 2)]) * [1, 1, 1, 1, 0.3]
    scan = replace(STILL, blobs=rods, rows=16, shifts=jitter(1) * [1, 0])
    _, report = volume_of(scan.write(photons=5000), "--align", "shifts", "--slices", 8)
    assert misplaced(report, scan) < 0.08 and not np.array(report["shifts"])[:, 1].any()


def test_shifts_of_an_interior_scan_are_held_back_and_called_doubtful():
    scan = shaken(replace(STILL, blobs=scattered(250, reach=75, height=9)))
    _, report = volume_of(scan.write(photons=5000), "--align", "shifts", "--slices", 18, warning="outside the view")
    assert misplaced(report, scan) < 0.8 and report["center"] == pytest.approx(scan.center, abs=1)


def test_a_search_with_nothing_to_match_says_so():
    empty = replace(STILL, blobs=STILL.blobs * [1, 1, 1, 1, 0])
    volume_of(empty.write(photons=5000), "--align", "shifts", "--slices", 8, warning="did not converge")


def test_the_shifts_of_a_helix_are_not_searched():
    scan = helix(source=None, angles=np.arange(0, 720, 6.0))
    assert_refused("hst-recon", scan.write(), *scan.options(), "--align", "shifts", saying=["helix", "--shifts"])


def test_a_small_budget_names_one_that_finds_the_shifts():
    scan = shaken()
    option = "--gpu-memory" if os.environ.get("HST_DEVICE") == "cuda" else "--memory"
    refusal = recon(scan.write(), "--align", "shifts", option, "400K", status=(1, 2)).stderr
    enough = re.search(r"\((\d+) bytes\)", refusal)[1]
    assert misplaced(volume_of("scan.h5", "--align", "shifts", option, enough)[1], scan) < 0.15


@pytest.mark.parametrize("signs", [(1, 1), (-1, 1), (1, -1)])
def test_translations_that_the_frames_follow_are_undone(signs):
    scan = shaken()
    x, y = (scan.shifts * signs).T
    store(scan.write(photons=20000), {"exchange/data_shift_x": x, "exchange/data_shift_y": y})
    volume, report = volume_of("scan.h5")
    assert np.allclose(report["shifts"], scan.shifts, atol=1e-3) and scan.error(volume) < 0.1
    assert "shifts" not in volume_of("scan.h5", "--center", scan.center, "--shifts", "none")[1]


def test_a_translation_that_moves_nothing_is_named():
    store(STILL.write(), {"exchange/data_shift_x": jitter(1.5)[:, 0]})
    volume, _ = volume_of("scan.h5", warning="exchange/data_shift_x")
    assert STILL.error(volume) < 0.03 and "shifts" not in read_record("out.h5")


@pytest.mark.skipif("HST_TEST_DATA" not in os.environ, reason="HST_TEST_DATA names no folder of real scans")
def test_a_real_tilt_series_agrees_with_its_centroids():
    name = Path(os.environ["HST_TEST_DATA"], "motion/nist_haadf_needle.h5")
    _, report = volume_of(name, "--input", "attenuation", "--align", "shifts", "--slices", 80, warning="wedge")
    with h5py.File(name) as file:
        measured = np.stack([file["measured/column_centroid"], file["measured/row_shift"]], axis=1)
        assert misplaced(report, Cone(angles=file["exchange/theta"][()], shifts=measured)) < 0.3
