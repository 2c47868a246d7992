"""From counts to values: references, angles, geometry, the axis and the cleaning stages, against analytic objects."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import CENTER, DISC_X, DISC_Y, MU, RADIUS, assert_refused, read_volume, recon, run

HALF_TURN = np.arange(180.0)


def chords(angles=HALF_TURN, columns=128, center=63.5, disc=(DISC_X, DISC_Y, RADIUS)):
    """Path lengths through a disc, averaged over each pixel, as [angle, column]."""
    turn = np.radians(angles)[:, None, None]
    across = np.arange(columns)[:, None] + np.linspace(-0.45, 0.45, 10) - center
    across = across - disc[0] * np.cos(turn) - disc[1] * np.sin(turn)
    return 2 * np.sqrt(np.clip(disc[2] ** 2 - across**2, 0, None)).mean(axis=2)


def frames(integrals, rows=4, beam=9900):
    if integrals.ndim == 2:
        integrals = np.repeat(integrals[:, None], rows, axis=1)
    return (100 + beam * np.exp(-integrals)).round().astype("u2")


def save(data, angles=HALF_TURN, flats=None, darks=None, name="scan.h5"):
    with h5py.File(name, "w") as file:
        file["exchange/data"], file["exchange/theta"] = data, angles
        for key, given, level in ("white", flats, 10000), ("dark", darks, 100):
            file[f"exchange/data_{key}"] = np.full((4, *data.shape[1:]), level, "u2") if given is None else given
    return name


def disc_scan(angles=HALF_TURN, rows=4, **geometry):
    return save(frames(MU * chords(angles, **geometry), rows), angles)


def volume_of(scan, *options):
    recon(scan, "-o", "out.h5", "--overwrite", "--report", "report.json", *options)
    return read_volume("out.h5")


def reported(key):
    return json.loads(Path("report.json").read_text())[key]


def warned(word):
    return any(word in warning for warning in reported("warnings"))


def coordinates(size, pixel=1):
    row, column = (np.mgrid[:size, :size] - (size - 1) / 2) * pixel
    return column, -row


def assert_correct(volume, disc=(DISC_X, DISC_Y, RADIUS), pixel=1, mu=MU, air_limit=0.02):
    x, y = coordinates(volume.shape[-1], pixel)
    distance = np.hypot(x - disc[0], y - disc[1])
    air = (distance > disc[2] + 3 * pixel) & (np.hypot(x, y) < x.max() - 4 * pixel)
    assert np.isfinite(volume).all()
    for image in volume / mu:
        assert image[distance < disc[2] - 3 * pixel].mean() == pytest.approx(1, abs=0.01)
        assert np.hypot(x[image > 0.5].mean() - disc[0], y[image > 0.5].mean() - disc[1]) < 0.2 * pixel
        assert not air.any() or np.sqrt(np.mean(image[air] ** 2)) < air_limit


def assert_same(got, want):
    x, y = coordinates(want.shape[-1])
    assert got.shape == want.shape
    assert np.abs(got - want)[:, np.hypot(x, y) < x.max()].max() < 0.01 * MU


def error(got, want):
    assert got.shape == want.shape
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def phantom(*options, name="phantom.h5"):
    run("hst-phantom", "-o", name, "--overwrite", *options)
    return name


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
    assert warned("1 dead pixel,") and np.isfinite(got).all()
    assert_same(got[[0, 1, 3]], want[[0, 1, 3]])
    if column == 5:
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


def striped():
    """Line integrals, and transmissions with faint gain errors everywhere, a stuck column and a wide band."""
    random = np.random.default_rng(4)
    angles = np.arange(360) / 2
    clean = sum(0.002 * chords(angles, 400, 199.5, disc) for disc in [(30, -20, 150), (60, 40, 30), (-70, -50, 25)])
    gains = 1 + 0.01 * random.standard_normal(400)
    gains[110:120] *= 0.85
    damaged = np.exp(-clean) * gains * (1 + 0.002 * random.standard_normal(clean.shape))
    damaged[:, 260] = 0.9
    return angles, clean, damaged


@pytest.mark.parametrize("method, left", [("vo", 0.2), ("wavelet", 0.7)])
@pytest.mark.parametrize("kind", ["transmission", "attenuation"])
def test_rings_fall(method, left, kind):
    angles, clean, damaged = striped()
    call = "--center", 199.5, "--input"
    want = volume_of(save(clean[:, None].astype("f4"), angles), *call, "attenuation")
    scan = save((damaged if kind == "transmission" else -np.log(damaged))[:, None].astype("f4"), angles)
    assert error(volume_of(scan, *call, kind, "--stripes", method), want) < left * error(
        volume_of(scan, *call, kind), want
    )


def test_zingers_go_and_dark_spots_stay():
    data = frames(0.002 * chords(disc=(0, 0, 100)), rows=6)
    data[11, 3, 40] = 3000
    want = volume_of(save(data), *CENTER)
    data[30, 0, 0] = data[77, 3, 64] = data[150, 5, 100] = 60000
    assert error(volume_of(save(data), *CENTER, "--zingers", 0.05), want) < 2e-3


PHYSICS = "--paganin", 20, "--energy", 20, "--distance", 0.02, "--pixel-size", 1


def test_paganin_undoes_the_fringes():
    size = "--size", 96, "--rows", 40
    want = volume_of(phantom(*size), "--center", 47.5)[12:-12]
    fringed = phantom(*size, *PHYSICS), "--center", 47.5, "--units", "pixel"
    assert error(volume_of(*fringed)[12:-12], want) > 0.5
    assert error(volume_of(*fringed, "--paganin", 20)[12:-12], want) < 0.12


def test_missing_physics_is_refused_with_its_flags():
    assert_refused("hst-recon", disc_scan(), "--paganin", 9, "--energy", 20, saying=["--distance", "--pixel-size"])
    assert_refused("hst-recon", "scan.h5", "--units", "cm", saying=["--pixel-size"])
    assert_refused("hst-recon", "scan.h5", *PHYSICS, "--distance", 5000, saying=["--distance", "5000"])


@pytest.mark.parametrize(
    "geometry", [(), ("--roll", 2), ("--tilt", 25), ("--tilt", -15, "--roll", 1, "--bin", 2)], ids=str
)
@pytest.mark.parametrize("method", ["vo", "wavelet"])
def test_every_stage_together_does_not_depend_on_the_budget(geometry, method):
    scan = phantom("--size", 64, "--rows", 96, "--range", 360, "--projections", 200, "--noise", "--stripes", 0.05)
    call = scan, "--center", 31.5, *geometry, "--zingers", 0.05, "--stripes", method, *PHYSICS, "--unsharp", "0.5,1"
    assert error(volume_of(*call, "--memory", "4M", "--gpu-memory", "4M"), volume_of(*call)) < 2e-3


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


@pytest.mark.skipif(not os.environ.get("HST_TEST_DATA"), reason="HST_TEST_DATA is not set")
def test_the_real_tooth():
    data = Path(os.environ["HST_TEST_DATA"])
    volume_of(data / "tomo/aps_tooth.h5")
    assert reported("center") == pytest.approx(295.8, abs=0.5) and reported("warnings") == []
    with h5py.File(data / "reference/tooth_fbp.h5") as file:  # By scikit-image, on a grid half a pixel off ours.
        want = file["slice"][200:440, 200:440]
    assert read_volume("out.h5")[0, 200:440, 200:440].sum() == pytest.approx(want.sum(), rel=0.01)
