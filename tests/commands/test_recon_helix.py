"""Helices, in parallel beams and in cones."""

import re

import h5py
import numpy as np
import pytest
from cones import helix, scattered, volume_of
from support import DEVICE, assert_refused, read_volume, recon, run

TURNS = np.arange(0, 1440, 3.0)
BUDGET = "--memory" if DEVICE == "cpu" else "--gpu-memory"

# The depth is the travel and the 23 rows between the detector's ends, less half a turn's rise at each end of the scan,
# or a whole turn's where only one side is seen.
CASES = {
    "parallel": (helix(source=None), 68, 0.025),
    "falling": (helix(source=None, pitch=-15), 68, 0.025),
    "steps that do not repeat": (helix(source=None, angles=np.arange(0, 1300, 2.9)), 63, 0.025),
    "more than the rows a turn": (helix(source=None, angles=TURNS[:300], pitch=36), 77, 0.025),
    "half acquisition": (helix(source=None, columns=60, center=12.3), 53, 0.025),
    "cone": (helix(), 68, 0.045),
    "fast cone": (helix(angles=TURNS[:300], pitch=34), 74, 0.07),
    "offset cone": (helix(columns=60, center=12.3), 53, 0.05),
}


@pytest.mark.parametrize("name", CASES)
def test_the_centre_is_found_and_all_that_is_seen_is_made(name):
    scan, depth, tolerance = CASES[name]
    volume, report = volume_of(scan.write(), *scan.beam())
    assert abs(report["center"] - scan.center) < 0.15 and report["pitch"] == scan.pitch
    assert len(volume) == depth and scan.error(volume) < tolerance


def test_angles_may_start_anew_in_each_turn_and_run_against_the_stage():
    scan = helix(angles=-TURNS)
    volume, report = volume_of(scan.write(TURNS % 360), *scan.beam())
    assert report["rotation"] == "reverse" and scan.error(volume) < 0.045


def test_a_sample_at_one_end_shows_the_centre():
    scan = helix(source=None, angles=np.arange(0, 3600, 4.0), blobs=scattered(12, height=8) + [0, 0, 55, 0, 0])
    volume, report = volume_of(scan.write(photons=20000), *scan.beam())
    assert abs(report["center"] - scan.center) < 0.15 and scan.error(volume) < 0.3


def test_roll_and_tilt():
    scan = helix(roll=2)
    volume, report = volume_of(scan.write(), *scan.beam(), "--align", "center,roll")
    assert abs(report["roll"] - 2) < 0.3 and scan.error(volume) < 0.05
    scan = helix(tilt=3)
    assert scan.error(volume_of(scan.write(), *scan.options(), "--depth", 44)[0]) < 0.06


@pytest.mark.parametrize("source", [None, 180])
def test_a_sweep_finds_the_centre(source):
    scan = helix(source=source)
    _, report = volume_of(scan.write(), *scan.beam(), "--sweep", "center=43.2:47.2:1", "--slices", 20)
    assert report["best"] == 45.2


def test_a_wrong_sign_is_named_and_gaps_are_refused():
    scan = helix()
    volume_of(scan.write(), *scan.options(), "--pitch", -15, warning="give --pitch 15")
    assert_refused("hst-recon", "scan.h5", *scan.options(), "--pitch", 46, saying=["gaps", "less than 46", "--pitch"])
    assert (
        "gaps far from the axis"
        in recon("scan.h5", *scan.options(), "--pitch", 43, "--depth", 2, "-o", "out.h5", "--overwrite").stderr
    )
    half = "--half-acquisition", "on", "--pitch", 23
    assert_refused("hst-recon", "scan.h5", *scan.options(), *half, saying=["gaps", "less than 23"])


@pytest.mark.parametrize("center", [(), ("--center", 45.2)], ids=["found", "given"])
def test_a_cone_or_sense_that_does_not_fit_is_named(center):
    scan = helix()
    _, report = volume_of(scan.write(), "--pitch", 15, "--depth", 1, *center, warning="those of a cone beam")
    assert int(re.search(r"about (\d+) pixels", report["warnings"][0])[1]) == pytest.approx(scan.source, rel=0.15)
    options = *scan.beam(), "--depth", 1, *center
    volume_of("scan.h5", *options, "--source-distance", 18, warning="check --source-distance")
    volume_of("scan.h5", *options, "--rotation", "reverse", warning="give --rotation forward")
    volume_of(helix(source=None).write(), *options, warning="check --source-distance")


def test_a_small_sample_in_a_steep_helix_fits_its_cone():
    beam = "--pitch", -24, "--source-distance", 0.0128, "--pixel-size", 100
    scan = "--size", 64, "--rows", 16, "--diameter", 19.2, "--center", 35.98, "--range", 1440, "--projections", 1440
    run("hst-phantom", "-o", "scan.h5", *scan, *beam)
    assert "--source-distance" not in recon("scan.h5", *beam, "--depth", 1, "-o", "out.h5").stderr


def test_the_end_of_a_sample_is_no_blank_frame():
    def cut_off(counts):
        heights = np.arange(24) - 11.5 - 15 * (TURNS[:, None] - 718.5) / 360
        counts[heights > 10] = 30000

    scan = helix(source=None, blobs=scattered(8) + [0, 0, 10, 3, 0])
    volume, _ = volume_of(scan.write(harm=cut_off), *scan.options())
    assert np.abs(volume[46:]).max() < 1e-6 < volume[40].max()


@pytest.mark.parametrize(
    ("scan", "options"),
    [
        (helix(source=None), ("--zingers", 0.1, "--unsharp", "0.3,1")),
        (helix(source=None, pitch=-9, roll=1.5), ("--stripes", "vo")),
        (helix(roll=-1), ("--bin", 2)),
    ],
)
def test_the_cut_does_not_show(scan, options):
    def spoil(counts):
        counts[::40, 11, 30] = -100

    call = scan.write(harm=spoil), *scan.options(), *options, "--projector", "exact", "--overwrite"
    whole, report = volume_of(*call, warning="12 projection values replaced")
    two = ("--device", "cuda:0,0") if DEVICE != "cpu" else ()
    small, again = volume_of(*call, BUDGET, "5M" if "vo" in options else "1200K", *two, warning="replaced")
    assert np.abs(small - whole).max() < 2e-5 * whole.max() and again["warnings"] == report["warnings"]
    for step in (5, 26):
        recon(*call, "--slices", f"3:30:{step}", "--region", "5:30,11:40", "-o", "part.h5")
        assert np.abs(read_volume("part.h5") - whole[3:30:step, 5:30, 11:40]).max() < 2e-5 * whole.max()


@pytest.mark.parametrize("source", [None, 180])
def test_a_solver_needs_fewer_views(source):
    scan = helix(angles=np.arange(0, 1080, 17.0), source=source, columns=72, center=36.2)
    plain, _ = volume_of(scan.write(), *scan.options())
    solved, _ = volume_of("scan.h5", *scan.options(), "--method", "tv", "--strength", 0.005)
    assert scan.error(solved, radius=34) < 0.25 * scan.error(plain, radius=34)


@pytest.mark.parametrize(("factor", "warning"), [(1, None), (-1, None), (0, "do not follow")])
def test_the_files_translation_is_checked_against_the_frames(factor, warning):
    shape = "--size", 64, "--rows", 24, "--projections", 300, "--layout", "nxtomo", "--pixel-size", 2
    run("hst-phantom", "-o", "tall.nx", *shape, "--range", 1080, "--center", 33.3, "--pitch", 14 * abs(factor))
    expected, _ = volume_of("tall.nx", "--pitch", 14 * abs(factor))
    with h5py.File("tall.nx", "r+") as file:
        sample = file["entry0000/sample"]
        sample.pop("y_translation", None)
        sample["y_translation"] = (factor or 1) * 28 * sample["rotation_angle"][()] / 360
        sample["y_translation"].attrs["units"] = "um"
    volume, report = volume_of("tall.nx", warning=warning)
    assert report.get("pitch", 0) == 14 * abs(factor) and abs(report["center"] - 33.3) < 0.15
    assert np.allclose(volume, expected, atol=0.02 * expected.max())
