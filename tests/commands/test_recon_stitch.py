"""Scans that are vertical steps of one sample."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cones import Cone, scattered, volume_of
from discs import error, phantom
from support import OUTPUTS, assert_refused, read_record, read_volume, recon

TALL = Cone(np.arange(0, 180, 1.5), scattered(80, 28, 36), rows=32, source=None)


def step(name, move, scan=TALL, gain=1, **changes):
    """A scan of the sample moved by x, y and z."""
    blobs = (scan.blobs + [*move, 0, 0]) * [1, 1, 1, 1, gain]
    return Path(replace(scan, blobs=blobs, **changes).write(photons=1e5)).rename(name)


def three_steps(scan=TALL, lifts=(23, 1, -23)):
    return [step(f"{k}.h5", (0, 0, lift), scan, center=45.2 - 0.7 * k) for k, lift in enumerate(lifts)]


def offsets_in(text):
    return re.search(r"--stitch-offsets (\S+?),?\s", text)[1]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_steps_in_any_order_become_one_volume(order):
    scans = three_steps()
    volume, _ = volume_of(*(scans[k] for k in order), "--stitch", "--filter", "hann")
    assert volume.shape == (78, 88, 88) and TALL.error(volume) < 0.08


def test_fractional_sideways_and_grey_offsets_leave_no_seam():
    scans = step("a.h5", (0, 0, 10)), step("b.h5", (2.4, -1.7, -10.4), gain=1.1)
    volume, _ = volume_of(*scans, "--stitch", "--filter", "hann")
    whole, _ = volume_of(replace(TALL, rows=52).write(), "--center", TALL.center, "--filter", "hann")
    inside = slice(12, -12)
    assert max(error(volume[k, inside, inside], whole[k, inside, inside]) for k in range(50)) < 0.06


@pytest.mark.parametrize(
    ("scan", "options", "within"),
    [
        (TALL, ("--bin", 2), 0.15),
        (TALL, ("--method", "cgls", "--iterations", 12), 0.1),
        (replace(TALL, angles=np.arange(0, 360, 2.0), source=400, rows=36), (), 0.1),
    ],
    ids=["binned", "solver", "cone"],
)
def test_other_methods_and_beams(scan, options, within):
    volume, _ = volume_of(*three_steps(scan, (22, 0, -22)), "--stitch", *scan.beam(), *options)
    assert scan.error(volume, bin=2 if "--bin" in options else 1) < within


def test_the_printed_offsets_repeat_the_volume_under_any_budget():
    call = *three_steps(), "--stitch", "--projector", "exact"
    offsets = "--stitch-offsets", offsets_in(recon(*call, "-o", "first.h5").stdout)
    first = read_volume("first.h5")
    assert np.array_equal(volume_of(*call, *offsets)[0], first)
    assert error(volume_of(*call, *offsets, "--memory", "2M", "--gpu-memory", "2M")[0], first) < 1e-5
    assert error(volume_of(*call, *offsets, "--slices", "20:60:3")[0], first[20:60:3]) < 1e-5
    assert "already whole" in recon(*call, "-o", "first.h5", "--resume").stderr


@pytest.mark.parametrize("output", OUTPUTS)
def test_every_output_takes_a_stitched_volume(output):
    call = *three_steps(), "--stitch", "--stitch-offsets", "0,22,46", "--center", 44.5
    want, _ = volume_of(*call)
    recon(*call, "-o", f"16-{output}", *OUTPUTS[output], "--dtype", "uint16", "--preview", "look.png")
    record = read_record(f"16-{output}")
    got = read_volume(f"16-{output}").astype("f8")
    assert np.corrcoef(got.ravel(), want.ravel())[0, 1] > 0.9999 and "2.h5" in str(record)


def test_the_stage_places_what_has_no_features():
    call = "--sample", "capillary", "--size", 96, "--rows", 24, "--pixel-size", 2
    scans = [phantom(*call, f"--height=-{17 * k}", name=f"{k}.h5") for k in range(3)]
    whole, _ = volume_of(phantom(*call[:4], "--rows", 58, "--pixel-size", 2, "--height=-17"), "--slices", "0:58")
    recon(*scans, "--stitch", "-o", "tall.h5")
    assert error(read_volume("tall.h5"), whole) < 0.02


def test_scans_that_share_nothing_are_refused_unless_placed():
    scans = step("a.h5", (0, 0, 18)), step("b.h5", (0, 0, -18))
    assert_refused("hst-recon", *scans, "--stitch", saying=["a.h5", "b.h5", "overlap", "--stitch-offsets"])
    volume, _ = volume_of(*scans, "--stitch", "--stitch-offsets", "0,36", warning="4 slices")
    assert len(volume) == 68 and not volume[32:36].any()


def test_a_sample_that_repeats_is_refused():
    layers = np.concatenate([scattered(8, 28, 4) + [0, 0, z, 0, 0] for z in range(-48, 49, 12)])
    scans = three_steps(replace(TALL, blobs=layers, rows=48), (8, -8))
    assert_refused("hst-recon", *scans, "--stitch", saying=["more than one place", "--stitch-offsets"])


def test_scans_that_do_not_belong_together_are_refused():
    scans = three_steps()
    assert_refused("hst-recon", scans[0], "--stitch", saying=["two scans"])
    assert_refused("hst-recon", *scans, "--stitch", "--stitch-offsets", "0,22", saying=["2 offsets", "3 scans"])
    assert_refused("hst-recon", scans[0], step("wide.h5", (0, 0, 0), columns=90), "--stitch", saying=["width", "90"])
    sizes = [phantom("--size", 64, "--rows", 16, "--pixel-size", size, name=f"{size}um.h5") for size in (2, 3)]
    assert_refused("hst-recon", *sizes, "--stitch", saying=["pixel size", "2um.h5", "3um.h5"])
