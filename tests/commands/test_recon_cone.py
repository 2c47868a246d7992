"""Cone beams: what is reconstructed, what is found, and what is refused."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from cones import PIXEL_UM, Cone, scattered, volume_of
from scanner_folders import WRITERS, counts_of
from support import DEVICE, assert_refused, read_record, read_volume, recon, run

TURN, SHORT = np.arange(0, 360, 2.0), np.arange(0, 210, 2.0)
BUDGET = "--memory" if DEVICE == "cpu" else "--gpu-memory"
DATA = Path(os.environ.get("HST_TEST_DATA", "missing"))

# Linear interpolation blurs these blobs by 0.015. The rest is what the cone's angle costs.
CASES = {
    "full turn": (Cone(), 0.03),
    "far source": (Cone(source=1e5), 0.018),
    "fan": (Cone(rows=1), 0.018),
    "central ray off the middle": (Cone(center_row=14.3), 0.03),
    "two turns": (Cone(np.arange(0, 721, 3.0)), 0.03),
    "golden angles": (Cone(np.arange(200) * 137.508 % 360), 0.03),
    "short scan": (Cone(SHORT + 300), 0.075),
    "short scan of a fan": (Cone(SHORT, rows=1), 0.018),
    "falling short scan of a fan": (Cone(40 - SHORT, rows=1), 0.018),
    "most of a turn of a fan": (Cone(np.arange(0, 330, 2.0), rows=1), 0.018),
    "offset detector": (Cone(columns=60, center=12.3), 0.05),
    "offset fan": (Cone(columns=60, center=47.6, rows=1), 0.018),
}


@pytest.mark.parametrize("reversed_", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_centre_and_sense_are_found(name, reversed_):
    cone, tolerance = CASES[name]
    volume, report = volume_of(cone.write(-cone.angles if reversed_ else None), *cone.beam())
    assert abs(report["center"] - cone.center) < 0.1
    assert report["source_distance"] == pytest.approx(cone.source * PIXEL_UM * 1e-6)
    if cone.source < 1e4:
        assert report["rotation"] == ("reverse" if reversed_ else "forward")
    if cone.source < 1e4 or not reversed_:
        assert cone.error(volume) < tolerance


@pytest.mark.parametrize(("angles", "photons"), [(TURN, 100), (SHORT, 1000), (np.arange(0, 360, 24.0), None)])
def test_noise_and_few_views_still_show_the_sense(angles, photons):
    cone = Cone(-angles)
    _, report = volume_of(cone.write(angles, photons), *cone.beam())
    assert report["rotation"] == "reverse" and abs(report["center"] - cone.center) < 0.5


def test_a_round_sample_does_not_show_the_sense():
    cone = Cone(blobs=np.array([[0, 0, 0, 8, 0.02]]))
    assert "do not show the sense" in recon(cone.write(), *cone.beam(), "-o", "out.h5").stderr
    assert cone.error(read_volume("out.h5")) < 0.01


def test_roll_is_named_and_found():
    cone = Cone(roll=2.5, blobs=scattered(60, height=12))
    volume_of(cone.write(), *cone.beam(), warning="add --roll 2.")
    volume, report = volume_of("scan.h5", *cone.beam(), "--align", "center,roll")
    assert abs(report["roll"] - 2.5) < 0.15 and abs(report["center"] - cone.center) < 0.1 and cone.error(volume) < 0.035


def test_a_tilted_cone_gives_what_a_parallel_beam_does():
    layer = {"tilt": 20, "blobs": scattered(height=2), "columns": 72, "center": 36.2}
    parallel, cone = Cone(source=None, **layer), Cone(-TURN, **layer)
    expected, _ = volume_of(parallel.write(), *parallel.options())
    volume, report = volume_of(cone.write(TURN), *cone.beam())
    assert report["rotation"] == "reverse" and abs(report["center"] - 36.2) < 0.25
    assert np.linalg.norm(volume - expected) < 0.1 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("sweep", "truth"),
    [
        ("center=43.2:47.2:0.5", 45.2),
        ("source-distance=0.012:0.03:0.003", 0.018),
        ("center-row=9.5:29.5:5", 19.5),
        ("roll=-4:4:2", 0),
        ("tilt=-6:6:3", 0),
    ],
)
def test_sweeps_peak_at_the_truth(sweep, truth):
    cone = Cone(-TURN, blobs=scattered(120, height=12) * [1, 1, 1, 0.5, 1])
    slices, report = volume_of(cone.write(TURN), *cone.options(), "--sweep", sweep, "--slices", 27)
    plain, _ = volume_of("scan.h5", *cone.options(), "--slices", 27)
    assert report["best"] == pytest.approx(truth)
    assert np.abs(slices[report["sweep"].index(report["best"])] - plain[0]).max() < 0.01 * plain.max()


def test_a_cone_taken_for_a_parallel_beam_is_named():
    for angles in (TURN, np.arange(0, 240, 2.0)):
        stderr = recon(Cone(angles).write(), "--center", 45.2, "-o", "out.h5", "--overwrite").stderr
        assert "warning: the frames look like those of a cone" in stderr and "--source-distance" in stderr
    scan = Cone(source=None).write(photons=300)
    for center in (45.2, 43, 36.5, 51):
        assert "cone" not in recon(scan, "--center", center, "-o", "out.h5", "--overwrite").stderr


def test_a_wrong_sense_distance_or_arc_is_named():
    cone = Cone(-TURN)
    volume_of(cone.write(TURN), *cone.options(), "--rotation", "forward", warning="give --rotation reverse")
    volume_of("scan.h5", *cone.options(), "--source-distance", 18, warning="check --source-distance")
    volume_of(Cone(np.arange(0, 190, 2.0)).write(), *cone.options(), warning="this cone needs 206")


def test_impossible_cones_are_refused(scan):
    assert_refused("hst-recon", scan, "--source-distance", 0.1, saying=["--pixel-size"])
    for method in ("fbp", "sirt"):
        inside = "--source-distance", 0.008, "--pixel-size", 100, "--method", method
        assert_refused("hst-recon", scan, *inside, saying=["inside the volume", "8 mm", "--source-distance"])
    assert_refused("hst-recon", scan, "--sweep", "center-row=1:5:1", saying=["--source-distance"])
    assert_refused("hst-recon", scan, "--align", "source-distance", saying=["center"])


def test_a_reversed_parallel_beam_is_mirrored(scan):
    forward, reverse = (volume_of(scan, "--rotation", sense)[0] for sense in ("forward", "reverse"))
    assert np.allclose(reverse, forward[:, ::-1], atol=1e-4)


@pytest.mark.parametrize(
    ("cone", "options"),
    [
        (Cone(), ()),
        (Cone(SHORT, roll=1.5), ("--zingers", 0.1, "--unsharp", "0.3,1")),
        (Cone(columns=60, center=12.3), ("--stripes", "vo", "--bin", 2)),
        (Cone(tilt=10), ("--stripes", "wavelet", "--paganin", 300, "--energy", 20, "--distance", 0.05)),
    ],
)
def test_the_cut_does_not_show(cone, options):
    call = cone.write(), *cone.options(), *options, "--rotation", "forward", "--projector", "exact", "--overwrite"
    recon(*call, "-o", "whole.h5")
    whole = read_volume("whole.h5")
    two = ("--device", "cuda:0,0") if DEVICE != "cpu" else ()
    for more, part in (
        ((BUDGET, "1800K", *two), np.s_[:]),
        (("--slices", "3:19:5", "--region", "5:30,11:40"), np.s_[3:19:5, 5:30, 11:40]),
        (("--slices", "1:20:18"), np.s_[1:20:18]),
    ):
        recon(*call, *more, "-o", "part.h5")
        assert np.abs(read_volume("part.h5") - whole[part]).max() < 2e-5 * whole.max()


def test_paganin_takes_the_effective_distance():
    """With the source 18 mm before the sample, 36 mm behind it act as 12 do in a parallel beam."""
    cone, phase = Cone(blobs=np.array([[0, 0, 0, 3, 1e-3]])), ("--paganin", 3e5, "--energy", 20)
    near, _ = volume_of(cone.write(), *cone.options(), *phase, "--distance", 0.036)
    parallel = Cone(blobs=cone.blobs, source=None)
    far, _ = volume_of(parallel.write(), *parallel.options(), *phase, "--distance", 0.012, "--pixel-size", PIXEL_UM)
    assert far.max() < 0.8e-3 and near.max() == pytest.approx(far.max(), rel=0.01)


def test_resume_keeps_the_sense_that_was_found():
    cone = Cone(-TURN)
    call = cone.write(TURN), *cone.beam(), "-o", "out.h5", "--resume"
    recon(*call)
    assert read_record("out.h5")["settings"]["rotation"] == "reverse"
    assert "--rotation reverse" in recon(*call).stderr
    assert_refused("hst-recon", *call, "--source-distance", 0.03, saying=["--source-distance 0.018"])


@pytest.mark.parametrize(
    ("method", "cone", "share"),
    [
        ("sirt", Cone(np.arange(0, 360, 12.0)), 0.4),
        ("cgls", Cone(np.arange(0, 360, 12.0)), 0.8),
        ("mlem", Cone(np.arange(0, 360, 18.0), rows=30), 0.4),
        ("tv", Cone(np.arange(0, 210, 10.0), rows=30), 0.25),
        ("tv", Cone(np.arange(0, 360, 12.0), columns=60, center=12.3, rows=30), 0.25),
    ],
)
def test_solvers_need_fewer_views(method, cone, share):
    plain, _ = volume_of(cone.write(), *cone.options())
    solved, _ = volume_of(
        "scan.h5", *cone.options(), "--method", method, *(("--strength", 0.005) if method == "tv" else ())
    )
    assert cone.error(solved) < share * cone.error(plain)


def test_a_solver_allows_for_a_sample_taller_than_the_depth_and_the_view():
    cone = Cone(np.arange(0, 360, 8.0), scattered(90, height=25), rows=20)
    assert cone.error(volume_of(cone.write(), *cone.options(), "--method", "sirt", "--depth", 10)[0]) < 0.08


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize("kind", WRITERS)
def test_a_scanners_folder_needs_no_options(kind, sense):
    angles = SHORT if kind == "skyscan" else TURN
    cone = Cone(sense * angles)
    metadata = WRITERS[kind]("rod", counts_of(cone.paths()), angles, 18, 72, 0.4)
    volume, report = volume_of(Path(metadata).parent if sense > 0 else metadata)
    assert report["voxel_size_um"] == pytest.approx(PIXEL_UM)
    assert cone.error(volume * PIXEL_UM * 1e-4) < (0.075 if kind == "skyscan" else 0.03)


def test_the_phantom_has_a_cone():
    beam = "--source-distance", 0.015, "--pixel-size", 100
    run("hst-phantom", "-o", "ball.h5", "--size", 96, "--center", 49.4, *beam)
    volume, report = volume_of("ball.h5", *beam, "--units", "pixel")
    with h5py.File("ball.h5") as file:
        balls = [file["phantom"][name][()] for name in ("x", "y", "z", "radius", "attenuation")]
    y, x = np.mgrid[47.5:-48:-1, -47.5:48]
    gaps = np.array([np.sqrt((x - a) ** 2 + (y - b) ** 2 + (0.5 - c) ** 2) - r for a, b, c, r, _ in zip(*balls)])
    truth, clear = np.tensordot(balls[4], gaps < 0, 1), (np.abs(gaps) > 1.5).all(0) & (gaps[0] < 0)
    assert abs(report["center"] - 49.4) < 0.1 and np.abs(volume[48] - truth)[clear].mean() < 0.03 * balls[4][0]


@pytest.mark.skipif(not (DATA / "cone").is_dir(), reason="HST_TEST_DATA has no cone scans")
def test_real_scans_have_their_published_values():
    def options(name):
        with h5py.File(DATA / "cone" / name) as file:
            source, detector, pixel = (
                file["geometry"][key][()] for key in ("source_to_axis", "source_to_detector", "pixel_size")
            )
        return DATA / "cone" / name, "--source-distance", source / 1e3, "--pixel-size", 1e3 * pixel * source / detector

    disc, report = volume_of(*options("htc2022_ta_fan.h5"), "--input", "attenuation")
    assert abs(report["center"] - 279.4) < 0.15 and np.median(disc[disc > 0.2]) == pytest.approx(0.327, rel=0.02)
    assert (
        "--source-distance" in recon(DATA / "cone/htc2022_ta_fan.h5", "--input", "attenuation", "-o", "flat.h5").stderr
    )
    _, report = volume_of(*options("cbct_cylinder.h5"), "--align", "center,roll")
    assert abs(report["center"] - 58.1) < 0.25 and abs(report["roll"] - 0.9) < 0.2 and report["rotation"] == "forward"
