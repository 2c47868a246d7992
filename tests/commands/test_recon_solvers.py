"""The iterative methods, against discs and blobs whose volumes are known."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from discs import chords, coordinates, error, frames, phantom, reported, save, volume_of, warned
from support import CENTER, DEVICE, MU, assert_refused, call, read_record, read_volume, recon

FEW = np.arange(24) * 7.5
ROD = [(0, 0, 50, MU / 2), (18, -10, 12, MU / 2), (-20, 14, 9, -MU / 2), (-8, -28, 5, MU / 2)]
SOLVERS = "sirt", "cgls", "mlem", "tv"
TV = "--method", "tv"
BUDGET = "--memory" if DEVICE == "cpu" else "--gpu-memory"


def integrals(angles, discs=ROD, **geometry):
    return sum(mu * chords(angles, disc=disc, **geometry) for *disc, mu in discs)


def noisy(counts, photons):
    arrived = np.random.default_rng(0).poisson((counts - 100.0) * photons / 9900)
    return (100 + arrived * 9900 / photons).round().astype("u2")


def rod_scan(angles=FEW, photons=9900, rows=4, discs=ROD, **geometry):
    return save(noisy(frames(integrals(angles, discs, **geometry), rows), photons), angles)


def truth(size=128, discs=ROD, pixel=1):
    x, y = coordinates(size, pixel)
    return sum(mu * np.clip((r - np.hypot(x - p, y - q)) / pixel + 0.5, 0, 1) for p, q, r, mu in discs)


def rod_error(volume, discs=ROD, pixel=1):
    size = volume.shape[-1]
    inside = np.hypot(*coordinates(size, pixel)) < 60
    return max(error(image[inside], truth(size, discs, pixel)[inside]) for image in volume)


def blob_scan(tilt, roll=0, rows=32, height=3, angles=np.arange(0, 360, 6.0)):  # noqa: B008
    """Gaussians on a detector of 48 columns. Gives a function from a depth to their volume."""
    random = np.random.default_rng(1)
    blobs = random.uniform(-1, 1, (12, 3)) * (12, 12, height)
    (v, u), turn = np.mgrid[:rows, :48], np.radians(angles)[:, None, None]
    tilt, roll, total = np.radians(tilt), np.radians(roll), 0
    for x, y, z in blobs:
        a, b = (
            x * np.cos(turn) + y * np.sin(turn),
            (y * np.cos(turn) - x * np.sin(turn)) * np.sin(tilt) + z * np.cos(tilt),
        )
        du, dv = (
            u - 23.5 - a * np.cos(roll) + b * np.sin(roll),
            v - (rows - 1) / 2 - a * np.sin(roll) - b * np.cos(roll),
        )
        total += MU * 2 * np.sqrt(2 * np.pi) * np.exp(-(du**2 + dv**2) / 8)
    save(frames(total), angles)

    def volume(depth):
        (x, y), z = coordinates(48), np.arange(depth)[:, None, None] - (depth - 1) / 2
        return sum(MU * np.exp(-((x - p) ** 2 + (y - q) ** 2 + (z - r) ** 2) / 8) for p, q, r in blobs)

    return volume


@pytest.mark.parametrize(
    "angles, photons",
    [
        (FEW, 9900),
        (np.arange(180.0), 300),
        (np.arange(180.0), 30),
        (np.arange(0, 120, 2.0), 9900),
        (np.arange(30) * 137.508, 9900),
    ],
    ids=["few views", "low dose", "very low dose", "wedge", "golden angles"],
)
def test_tv_halves_the_error_of_fbp_with_a_strength_near_the_best(angles, photons):
    scan = rod_scan(angles, photons)
    found = rod_error(volume_of(scan, *CENTER, *TV))
    strength = reported("strength")
    assert found < rod_error(volume_of(scan, *CENTER, "--filter", "hann")) / 2
    for factor in 1 / 4, 4:
        assert found < 1.25 * rod_error(volume_of(scan, *CENTER, *TV, "--strength", strength * factor))


@pytest.mark.parametrize("method", SOLVERS)
def test_a_clean_scan_gives_its_values_and_no_warning(method):
    angles = np.arange(90) * 2.0
    scan = save(frames(integrals(angles, center=66.2), rows=2), angles)
    assert rod_error(volume_of(scan, "--method", method)) < 0.09
    residuals = reported("residuals")
    assert reported("warnings") == [] and residuals[-1] < 0.02
    assert method not in ("sirt", "cgls") or (residuals[0] == pytest.approx(1) and (np.diff(residuals) <= 1e-4).all())


def test_what_was_found_is_printed_and_stored_and_repeats_the_run():
    done = recon(rod_scan(), *CENTER, *TV, "-o", "first.h5", "--report", "report.json")
    strength = re.search(r"--strength (\S+)", done.stderr)[1]
    settings = read_record("first.h5")["settings"]
    assert float(strength) == reported("strength") and f"strength {strength}" in done.stdout
    assert (settings["strength"], settings["positive"], settings["iterations"]) == (strength, "on", "40")
    assert np.array_equal(volume_of("scan.h5", *CENTER, *TV, "--strength", strength), read_volume("first.h5"))


@pytest.mark.parametrize("method", SOLVERS)
def test_iterations_are_counted_and_end_on_convergence(method):
    scan = save(frames(0.05 * chords(FEW, 16, 7.5, (0, 0, 6)), rows=1), FEW)
    volume_of(scan, "--center", 7.5, "--method", method, "--iterations", 7)
    assert len(reported("residuals")) == 8
    volume_of(scan, "--center", 7.5, "--method", method, "--iterations", 20000, "--projector", "exact")
    assert len(reported("residuals")) < 10000


@pytest.mark.parametrize("method", SOLVERS)
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_scale_of_the_data_does_not_matter(method, factor):
    values = np.repeat(integrals(FEW)[:, None], 2, axis=1).astype("f4")
    options = *CENTER, "--input", "attenuation", "--method", method, "--iterations", 8
    plain = volume_of(save(values, FEW), *options)
    assert error(volume_of(save(values * np.float32(factor), FEW), *options).astype("f8") / factor, plain) < 1e-2


@pytest.mark.parametrize("method", ["sirt", "tv"])
def test_negative_values_are_kept_where_the_data_have_them(method):
    discs = [(20, 0, 15, MU), (-20, 5, 15, -MU)]
    angles = np.arange(60) * 3.0
    scan = save(np.repeat(integrals(angles, discs)[:, None], 2, axis=1).astype("f4"), angles)
    options = *CENTER, "--input", "attenuation", "--method", method
    assert rod_error(volume_of(scan, *options), discs) < 0.2 and reported("warnings") == []
    assert volume_of(scan, *options, "--positive", "on").min() == 0 and warned("unexplained")
    volume_of(scan, *options[:-1], "mlem")
    assert warned("negative values")
    assert volume_of(rod_scan(), *CENTER, "--method", method).min() == 0
    assert volume_of(rod_scan(), *CENTER, "--method", method, "--positive", "off").min() < 0


@pytest.mark.parametrize("method", SOLVERS)
def test_half_acquisition(method):
    angles = np.arange(120) * 3.0
    volume = volume_of(rod_scan(angles, rows=2, columns=76, center=11.5), "--center", 11.5, "--method", method)
    assert volume.shape == (2, 128, 128) and rod_error(volume) < (0.06 if method == "tv" else 0.16)


@pytest.mark.parametrize("method", SOLVERS)
def test_a_sample_wider_than_the_view_does_not_pile_up_at_the_rim(method):
    discs = [(0, 0, 88, MU / 4), *ROD]
    image = volume_of(rod_scan(np.arange(60) * 3.0, rows=1, discs=discs), *CENTER, "--method", method)[0]
    radius = np.hypot(*coordinates(128))
    # No view tells how much lies outside, so the level is uncertain, but the contrast is not.
    assert 0 < image[(radius > 59) & (radius < 63)].mean() < 1.2 * MU / 4
    inside, around = truth(128, [(18, -10, 9, 1)]) == 1, truth(128, [(18, -10, 20, 1), (18, -10, 15, -1)]) == 1
    assert image[inside].mean() - image[around].mean() == pytest.approx(MU / 2, rel=0.05)


def test_bad_pixels_have_no_weight():
    """Without repair they count as air, which draws a ring."""
    flats = np.full((4, 4, 128), 10000, "u2")
    flats[:, :, [90, 91]] = 100
    scan = save(noisy(frames(integrals(np.arange(60) * 3.0)), 9900), np.arange(60) * 3.0, flats)
    assert rod_error(volume_of(scan, *CENTER, *TV, "--repair", "off")) < 0.06


@pytest.mark.parametrize(
    "options", [("--bin", 2), ("--zingers", 0.1), ("--stripes", "vo"), ("--unsharp", "0.2,1"), ("--center-row", 3.2)]
)
def test_solvers_follow_the_cleaning(options):
    scan = rod_scan(np.arange(60) * 3.0, rows=8)
    assert rod_error(volume_of(scan, *CENTER, *TV, *options), pixel=2 if "--bin" in options else 1) < 0.1


@pytest.mark.parametrize("method", SOLVERS)
def test_any_part_is_that_of_the_whole_volume(method):
    blob_scan(0, rows=80, height=34, angles=FEW)
    options = "scan.h5", "--center", 23.5, "--method", method, "--iterations", 12, "--projector", "exact"
    whole = volume_of(*options)
    for slices in np.s_[3:70:3], np.s_[5:80:30], np.s_[41:42:1]:
        part = volume_of(*options, "--slices", f"{slices.start}:{slices.stop}:{slices.step}", "--region", "4:30,10:48")
        assert error(part, whole[slices, 4:30, 10:48]) < 1e-3
    stored = volume_of(*options, "--dtype", "uint16")
    record = read_record("out.h5")
    assert error(stored * record["scaling_factor"] + record["offset"], whole) < 0.02


def least_budget(*options):
    message = recon(*options, BUDGET, "100K", "-o", "no.h5", status=1).stderr
    assert "the state of --method" in message and not Path("no.h5").exists()
    return re.search(rf"(\d+) bytes\) of {'host' if DEVICE == 'cpu' else 'GPU'}", message)[1]


@pytest.mark.parametrize("method", SOLVERS)
def test_no_seam_shows_at_the_least_budget(method):
    blob_scan(0, rows=96, height=44, angles=FEW)
    with h5py.File("scan.h5", "a") as file:
        file["exchange/data"][...] = noisy(file["exchange/data"][()], 500)
    options = "scan.h5", "--center", 23.5, "--method", method, "--iterations", 10 if method == "cgls" else 40
    whole, residuals = volume_of(*options), reported("residuals")
    budget = BUDGET, least_budget(*options)
    assert "1 slab " not in recon(*options, *budget, "--dry-run").stdout.split("the volume")[1]
    differences = np.linalg.norm(volume_of(*options, *budget) - whole, axis=(1, 2))
    assert differences.max() < 0.01 * np.linalg.norm(whole, axis=(1, 2)).mean()
    assert reported("residuals") == pytest.approx(residuals, rel=2e-3)


@pytest.mark.parametrize("method, share", [("sirt", 0.5), ("cgls", 0.8), ("mlem", 0.3), ("tv", 0.3)])
def test_laminography_regains_some_of_the_missing_cone(method, share):
    wanted = blob_scan(30, roll=2)(20)
    options = "scan.h5", "--center", 23.5, "--tilt", 30, "--roll", 2, "--depth", 20
    plain = error(volume_of(*options), wanted)
    assert error(volume_of(*options, "--method", method), wanted) < share * plain and reported("warnings") == []


@pytest.mark.parametrize("method", ["cgls", "tv"])
def test_a_tilted_solve_does_not_depend_on_the_budget(method):
    blob_scan(25)
    options = "scan.h5", "--center", 23.5, "--tilt", 25, "--method", method, "--iterations", 8
    options += ("--strength", 0.01) * (method == "tv")
    whole = volume_of(*options)
    assert error(volume_of(*options, BUDGET, least_budget(*options)), whole) < 2e-3
    assert error(volume_of(*options, "--slices", "10:20:4"), whole[10:20:4]) < 1e-6


@pytest.mark.parametrize("method", SOLVERS)
def test_a_thin_noisy_plate_with_binning_and_chosen_projections(method):
    """Many rays only graze the volume, and have noise to explain."""
    scan = phantom("--size", 96, "--projections", 60, "--noise", "--sample", "plate", "--tilt", 25)
    options = "--center", 47.5, "--tilt", 25, "--bin", 2, "--depth", 10, "--projections", "1:60:2"
    volume_of(scan, *options, "--method", method)
    assert reported("residuals")[-1] < 0.4


def test_a_depth_that_cuts_the_sample_gets_a_warning():
    blob_scan(30, height=8)
    volume_of("scan.h5", "--center", 23.5, "--tilt", 30, "--depth", 4, "--method", "sirt", "--iterations", 20)
    assert warned("--depth")


def test_a_tall_sample_on_a_tilted_axis_keeps_its_first_and_last_slices():
    angles = np.arange(60) * 6.0
    discs = [(3, -2, 16, MU)]
    scan = save(frames(integrals(angles, discs, columns=48, center=23.5) / np.cos(np.radians(8)), rows=24), angles)
    volume = volume_of(scan, "--center", 23.5, "--tilt", 8, *TV, "--strength", 0.02)
    inside = truth(48, [(3, -2, 13, 1)]) == 1
    assert volume[:, inside].mean(axis=1) == pytest.approx(MU, rel=0.1)


@pytest.mark.parametrize(
    "options", [("--method", "sirt"), (*TV, "--tilt", 25, "--strength", 0.02), ("--method", "cgls", "--tilt", 25)]
)
def test_a_killed_solve_goes_on_from_its_checkpoint(options):
    blob_scan(25 if "--tilt" in options else 0)
    with h5py.File("scan.h5", "a") as file:
        file["exchange/data"][...] = noisy(file["exchange/data"][()], 500)
    arguments = "scan.h5", "--center", 23.5, *options, "--iterations", 60
    with subprocess.Popen(call("hst-recon", *arguments, "-o", "killed.h5"), stderr=subprocess.DEVNULL) as process:
        # It runs in short spells, so that a checkpoint is due long before any machine is done.
        while process.poll() is None and not list(Path().glob("killed.h5.partial/solves/*[0-9]")):
            time.sleep(0.002)
            if Path("killed.h5.partial/state").exists():
                process.send_signal(signal.SIGSTOP)
                time.sleep(0.4)
                process.send_signal(signal.SIGCONT)
        process.kill()
    done = recon(*arguments, "-o", "killed.h5", "--resume", "--report", "resumed.json")
    assert "went on from iteration" in done.stderr and not Path("killed.h5.partial").exists()
    assert np.array_equal(read_volume("killed.h5"), volume_of(*arguments))
    assert json.loads(Path("resumed.json").read_text())["residuals"] == reported("residuals")


@pytest.mark.parametrize("method", ["fbp", "sirt"])
def test_chosen_projections_are_a_scan_of_just_those(method):
    angles = np.arange(180.0)
    counts = frames(integrals(angles))
    wanted = volume_of(save(counts[3:178:4], angles[3:178:4]), "--method", method)
    counts[::4] = 100
    assert np.array_equal(volume_of(save(counts, angles), "--method", method, "--projections", "3:178:4"), wanted)
    assert reported("warnings") == []


def test_fbp_of_few_views_names_tv():
    assert "--method tv" in recon(rod_scan(), *CENTER, "--report", "report.json").stderr and reported("warnings") == []
    assert "--method tv" not in recon(rod_scan(np.arange(60) * 3.0), *CENTER, "--overwrite").stderr


@pytest.mark.parametrize("method", SOLVERS)
def test_an_empty_scan_gives_an_empty_volume(method):
    volume = volume_of(save(frames(np.zeros((24, 128))), FEW), *CENTER, "--method", method)
    assert np.abs(volume).max() < 1e-12


def test_a_solve_that_leaves_float32_is_an_error():
    values = np.repeat(integrals(FEW)[:, None], 2, axis=1).astype("f4")
    values[7, 1, 60] = 3e38
    options = "--input", "attenuation", "--repair", "off", "--method", "cgls"
    assert_refused(
        "hst-recon", save(values, FEW), *CENTER, *options, "--projections", "0:24", saying=["diverged"], status=1
    )


@pytest.mark.parametrize(
    "options, words",
    [
        (("--iterations", 5), ["--iterations", "fbp"]),
        (("--method", "sirt", "--strength", 1), ["--strength", "tv"]),
        (("--method", "cgls", "--positive", "on"), ["--positive", "cgls"]),
        ((*TV, "--filter", "hann"), ["--filter", "fbp"]),
        ((*TV, "--strength", -1), ["--strength", "-1"]),
        ((*TV, "--strength", "nan"), ["--strength"]),
        ((*TV, "--iterations", 0), ["--iterations"]),
        (("--projections", "0:25"), ["--projections", "24 projections"]),
        (("--projections", "5:5"), ["--projections", "empty"]),
        (("--projections", "3"), ["--projections", "too few"]),
    ],
)
def test_wrong_options_are_refused_by_name(options, words):
    assert_refused("hst-recon", rod_scan(), *options, saying=words)
