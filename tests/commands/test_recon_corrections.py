"""Lenses, beam hardening, fringes, moving beams and wide samples, against simulations of each."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from cones import Cone, scattered
from discs import HALF_TURN, coordinates, error, frames, reported, save, volume_of, warned
from support import CENTER, assert_refused, recon

TURN = np.arange(0, 360, 1.5)
SMALL_BUDGET = "--memory", "3M", "--gpu-memory", "3M"
HOLES = [(20, 12, 9, -0.01), (-18, -20, 12, -0.01), (-10, 25, 6, -0.01)]
DATA = Path(os.environ.get("HST_TEST_DATA", ""))
needs_data = pytest.mark.skipif(not os.environ.get("HST_TEST_DATA"), reason="HST_TEST_DATA is not set")


def rods(discs, angles=HALF_TURN, columns=128, center=63.5, source=np.inf):
    """Line integrals of (x, y, radius, attenuation) in a fan, as [angle, column]."""
    across = np.arange(columns)[:, None] + np.linspace(-0.4, 0.4, 5) - center
    fan = np.arctan(across / source)
    turn = np.radians(angles)[:, None, None] - fan
    misses = (across * np.cos(fan) - x * np.cos(turn) - y * np.sin(turn) for x, y, _, _ in discs)
    return sum(2 * a * np.sqrt(np.maximum(r * r - miss**2, 0)) for miss, (_, _, r, a) in zip(misses, discs)).mean(2)


def cone_options(source):
    return () if np.isinf(source) else ("--source-distance", source * 1e-4, "--pixel-size", 100, "--units", "pixel")


def told(scan, *options):
    return recon(scan, "-o", "out.h5", "--overwrite", "--report", "report.json", *options).stderr


# Distortion

LENS = 50.0, 14.0, 1.01, -2e-4, -1.5e-5
LENS_OPTION = "--distortion", ",".join(map(str, LENS))


def blob_scan(factors=LENS[2:], angles=HALF_TURN[::2]):
    """Each recorded pixel shows the true place that the model maps to it."""
    v, u = np.mgrid[:40, :96] - np.array(LENS[1::-1])[:, None, None]
    radii = np.linspace(0, 90, 2000)
    scale = np.interp(np.hypot(u, v), radii * np.polyval(factors[::-1], radii), np.polyval(factors[::-1], radii))
    across, up, turn = u / scale + LENS[0] - 46.3, v / scale + LENS[1] - 19.5, np.radians(angles)[:, None, None]
    paths = sum(
        peak
        * sigma
        * 2.5
        * np.exp(-((across - x * np.cos(turn) - y * np.sin(turn)) ** 2 + (up - z) ** 2) / 2 / sigma**2)
        for x, y, z, sigma, peak in scattered(12, 34, 11)
    )
    return save(frames(paths), angles)


@pytest.mark.parametrize("options", [(), ("--bin", 2), ("--roll", 1, "--zingers", 0.2)], ids=str)
def test_a_lens_is_undone_under_any_budget(options):
    call = "--center", 46.3, *options
    want, scan = volume_of(blob_scan([1]), *call), blob_scan()
    got = volume_of(scan, *call, *LENS_OPTION)
    assert error(got, want) < 0.02 and not reported("warnings")
    assert error(volume_of(scan, *call), want) > 0.06
    assert error(volume_of(scan, *call, *LENS_OPTION, "--slices", "1:19:4", *SMALL_BUDGET), got[1:19:4]) < 2e-3


def test_the_axis_is_found_on_the_corrected_frames():
    volume_of(blob_scan(), *LENS_OPTION, "--slices", 20)
    assert reported("center") == pytest.approx(46.3, abs=0.05) and not reported("warnings")


def test_every_form_of_the_coefficients_gives_the_same():
    call = blob_scan(), "--center", 46.3, "--slices", 3
    names = "xcenter", "ycenter", "factor0", "factor1", "factor2"
    want = volume_of(*call, *LENS_OPTION)
    for text in (
        "".join(f"{name} : {value}\n" for name, value in zip(names, LENS)),
        "\ufeffMy lens\r\n" + "\r\n".join(f"{name}={value}".replace(".", ",") for name, value in zip(names, LENS)),
        json.dumps({"xcenter": LENS[0], "ycenter": LENS[1], "list_fact": LENS[2:]}, indent=4),
    ):
        Path("lens.txt").write_bytes(text.encode())
        assert np.array_equal(volume_of(*call, "--distortion", "lens.txt"), want)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("xcenter = 50\nycenter = 20\nfactor0 = 1\nfactor1 = 0\nfactor2 = -2e-4", ["folds"]),
        ("xcenter = 588\nycenter = 462\nfactor0 = 1", ["588", "off the detector"]),
        ("xcenter = 50\nycenter = 20\nfactor0 = 20", ["scales"]),
        ("xcenter = 50\nfactor0 = 1", ["lens.txt", "ycenter"]),
        ("xcenter = 50\nycenter = 20\nfactor0 = 1\nfactor2 = 0", ["factor1"]),
        ("xcenter = 50\nycenter = 20\nfactor0 = nan", ["line 3"]),
        ('{"xcenter": 50, "ycenter": 20}', ["list_fact"]),
    ],
)
def test_wrong_coefficients_are_refused(scan, text, words):
    Path("lens.txt").write_text(text)
    assert_refused("hst-recon", scan, "--distortion", "lens.txt", saying=["--distortion", *words])


# Beam hardening


def hardened(paths):
    """Of two energies."""
    return -np.log(0.5 * np.exp(-0.6 * paths) + 0.5 * np.exp(-1.4 * paths))


def found_hardening(scan, *options):
    text = re.search(r"found: --hardening (\S+)", told(scan, "--hardening", "auto", "--slices", 1, *options))[1]
    assert not reported("warnings")
    return text


def misfit(text, paths):
    """How far the polynomial leaves hardened paths from a multiple of the true ones."""
    square, cube = [*map(float, text.split(",")), 0][:2]
    true = np.linspace(0.1, 1) * paths.max()
    corrected = np.polyval([cube, square, 1, 0], hardened(true))
    return error(corrected * (true @ true) / (corrected @ true), true)


def test_a_given_polynomial_is_applied():
    paths, call = rods([(0, 0, 50, 0.02)]), (*CENTER, "--input", "attenuation")
    want = volume_of(save((paths + 0.2 * paths**2 - 0.03 * paths**3)[:, None].astype("f4")), *call)
    scan = save(paths[:, None].astype("f4"))
    assert error(volume_of(scan, *call, "--hardening", "0.2,-0.03"), want) < 1e-3 and not reported("warnings")
    volume_of(scan, *call, "--hardening", "0.2,-0.3")
    assert warned("falls again")


@pytest.mark.parametrize(
    ("angles", "columns", "center", "source"),
    [(HALF_TURN, 128, 63.5, np.inf), (TURN, 80, 16.2, np.inf), (TURN, 128, 65, 200), (TURN[:150], 128, 63.5, 200)],
    ids=["parallel", "half acquisition", "cone", "short scan"],
)
def test_hardening_is_found_and_a_plain_scan_is_left(angles, columns, center, source):
    paths = 2 * rods([(2, 1, 50, 0.01), *HOLES], angles, columns, center, source)
    call = "--center", center, *cone_options(source), "--rotation", "forward"
    noise = np.random.default_rng(1).normal(0, 0.01, (len(angles), 4, columns))
    assert found_hardening(save(frames(paths[:, None] + noise), angles), *call) == "0"
    scan = save(frames(hardened(paths)[:, None] + noise), angles)
    text = found_hardening(scan, *call)
    assert misfit(text, paths) < misfit("0", paths) / 8
    assert np.array_equal(volume_of(scan, *call, "--hardening", text), volume_of(scan, *call, "--hardening", "auto"))
    assert found_hardening(scan, *call, *SMALL_BUDGET) == text


def test_a_dense_shell_is_not_taken_for_hardening():
    assert found_hardening(save(frames(rods([(0, 0, 50, 0.02), (0, 0, 35, -0.002)]))), *CENTER) == "0"


def test_the_totals_tell_where_no_material_is_flat():
    cone = Cone(blobs=scattered(12, 25, 1) * [1, 1, 1, 1, 5], rows=4, source=300)
    paths, call = cone.paths(), (*cone.options(), "--rotation", "forward")
    assert found_hardening(save(frames(paths), cone.angles), *call) == "0"
    assert misfit(found_hardening(save(frames(hardened(paths)), cone.angles), *call), paths) < misfit("0", paths) / 4


@pytest.mark.parametrize(("radius", "tilt"), [(100, 0), (40, 20)])
def test_hardening_says_when_it_cannot_tell(radius, tilt):
    call = save(frames(rods([(0, 0, radius, 0.01)], TURN)), TURN), *CENTER, "--tilt", tilt
    want = volume_of(*call)
    assert error(volume_of(*call, "--hardening", "auto"), want) < 1e-3 and warned("cannot tell")


@needs_data
def test_a_real_disc_loses_its_cupping():
    call = DATA / "cone/htc2022_ta_fan.h5", "--input", "attenuation", "--center", 279.4, "--filter", "hann"
    call += "--source-distance", 0.41066, "--pixel-size", 148.3, "--rotation", "forward"

    def cupping(image):
        x, y = coordinates(len(image))
        solid = image > np.quantile(image, 0.9) / 2
        radius = np.hypot(x - x[solid].mean(), y - y[solid].mean())
        return 1 - np.median(image[solid & (radius < 80)]) / np.median(image[solid & (abs(radius - 205) < 10)])

    assert abs(cupping(volume_of(*call, "--hardening", "auto")[0])) < cupping(volume_of(*call)[0]) / 3


# The contrast transfer function

FAR = "--energy", 12.39842, "--distance", 0.2, "--pixel-size", 1, "--units", "pixel", "--center", 47.5


def propagated(paths, delta_beta, fresnel_area):
    """The intensity behind a sample of one material, by Fresnel's propagator."""
    wave = np.pad(np.exp(-paths / 2 * (1 + 1j * delta_beta)), [(0, 0), (40, 40), (16, 16)], constant_values=1)
    squares = np.add.outer(*(np.fft.fftfreq(size) ** 2 for size in wave.shape[1:]))
    return (
        np.abs(np.fft.ifft2(np.fft.fft2(wave) * np.exp(-1j * np.pi * fresnel_area * squares)))[:, 40:-40, 16:-16] ** 2
    )


def test_ctf_resolves_what_paganin_blurs():
    """A pixel has a Fresnel number of 0.05, and the phase stays below half a radian."""
    blobs = scattered(25, 28, 8) * [1, 1, 1, 0.45, 0.05]
    cone = Cone(HALF_TURN[::2], blobs, rows=48, columns=96, center=47.5, source=None)
    paths = cone.paths()
    want = volume_of(save(paths.astype("f4"), cone.angles), *FAR, "--input", "attenuation")
    call = save(propagated(paths, 50, 20).astype("f4"), cone.angles), *FAR, "--input", "transmission"
    got = volume_of(*call, "--ctf", 50)
    assert error(got, want) < 0.2 and error(got, want) < error(volume_of(*call, "--paganin", 50), want) / 3
    assert got.sum() == pytest.approx(want.sum(), rel=0.03)
    assert error(volume_of(*call, "--ctf", 50, "--slices", "20:23"), got[20:23]) < 2e-3


def test_ctf_needs_its_physics(scan):
    assert_refused("hst-recon", scan, "--ctf", 9, "--energy", 20, saying=["--ctf", "--distance", "--pixel-size"])


# Dynamic flats


def beam_at(places):
    """Stripes of a multilayer and of a window, on a round beam. Each of `places` moves them down and across."""
    v, u = np.mgrid[:48, :96][:, None] + places.T[:, :, None, None]
    return (1 + 0.15 * np.sin(v / 2.1 + u / 30) + 0.08 * np.sin(u / 3.3)) * np.exp(
        -((v - 24) ** 2 + (u - 48) ** 2) / 9e3
    )


def moving_beam_scans(sample, spoilt=False):
    """The names of a scan in a still beam, and of one in a beam that shakes and drifts."""
    random = np.random.default_rng(2)
    lean = 1 + 0.3 * np.sin(np.arange(48) / 9)[:, None]
    light = np.exp(-rods(sample, HALF_TURN[::2], 96, 46.3)[:, None] * lean)
    shaking = random.normal(0, 1.2, (90, 2)) + np.linspace(0, 1.5, 90)[:, None]
    for name, amount in ("still.h5", 0), ("moving.h5", 1):
        data = 100 + random.poisson(3e6 * beam_at(amount * shaking) * light) // 100
        flats = 100 + random.poisson(3e6 * beam_at(amount * random.normal(0, 1.5, (24, 2)))) // 100
        if spoilt:
            data[:, 20, 30] = flats[:, 20, 30] = 100
            data[:, 21, 60:63] = flats[:, 21, 60:63] = 65535
        yield save(data.astype("u2"), HALF_TURN[::2], flats.astype("u2"), name=name)


@pytest.mark.parametrize(
    ("radius", "spoilt", "options"), [(36, False, ()), (36, True, ("--bin", 2, "--zingers", 0.5)), (90, False, ())]
)
def test_dynamic_flats_follow_a_moving_beam(radius, spoilt, options):
    still, moving = moving_beam_scans([(1, 2, radius, 0.012), (15, 10, 7, -0.01), (-12, -14, 9, 0.01)], spoilt)
    call = "--center", 46.3, *options
    want, plain = volume_of(still, *call), volume_of(moving, *call)
    got = volume_of(moving, *call, "--dynamic-flats", 6)
    assert len(reported("warnings")) == spoilt
    assert error(got, want) < error(plain, want) / (3 if radius < 48 else 2)
    assert error(volume_of(moving, *call, "--dynamic-flats", 6, "--slices", "9:12", *SMALL_BUDGET), got[9:12]) < 2e-3
    assert error(volume_of(still, *call, "--dynamic-flats", 6), want) < 0.01


def test_dynamic_flats_serve_the_axis_search():
    volume_of([*moving_beam_scans([(12, 5, 20, 0.002)])][1], "--dynamic-flats", 6, "--slices", 9)
    assert reported("center") == pytest.approx(46.3, abs=0.1) and not reported("warnings")


def test_too_few_flats_are_refused_and_equal_ones_change_nothing(scan):
    assert_refused("hst-recon", scan, "--dynamic-flats", 4, saying=["--dynamic-flats 4", "has 4"])
    assert error(volume_of(scan, *CENTER, "--dynamic-flats", 3), volume_of(scan, *CENTER)) < 1e-3


# Wide samples


@pytest.mark.parametrize(
    ("diameter", "angles", "center", "source", "options"),
    [
        (140, HALF_TURN, 63.5, np.inf, ()),
        (384, HALF_TURN, 70.2, np.inf, ("--bin", 2, "--filter", "hann")),
        (20000, HALF_TURN, 63.5, np.inf, ("--fft-layout", "planar", *SMALL_BUDGET)),
        (500, TURN, 20, np.inf, ()),
        (300, TURN, 63.5, 250, ("--rotation", "forward")),
    ],
)
def test_a_known_diameter_restores_the_values(diameter, angles, center, source, options):
    mu = 1.5 / diameter
    paths = rods([(0, 0, diameter / 2, mu), (20, 12, 9, -mu)], angles, 128, center, source)
    scan = save(paths[:, None].repeat(6, axis=1).astype("f4"), angles)
    call = "--center", center, *cone_options(source), *options, "--input", "attenuation"
    image = volume_of(scan, *call, "--sample-diameter", diameter)[1]
    x, y = coordinates(len(image), 2 if "--bin" in options else 1)
    for low, high in (0, 6), (36, 44), (48, 54):
        assert image[(np.hypot(x, y) > low) & (np.hypot(x, y) < high)].mean() == pytest.approx(mu, rel=0.01)


def test_a_diameter_within_the_view_is_refused(scan):
    assert_refused("hst-recon", scan, *CENTER, "--sample-diameter", 100, saying=["--sample-diameter 100", "128"])


@pytest.mark.parametrize(
    ("sample", "offset", "options", "is_told"),
    [
        ([(0, 0, 192, 0.004)], 0, (), True),
        ([(0, 0, 2000, 0.0003), (70, 0, 12, 0.004), (-20, 75, 14, 0.004)], 0, (), True),
        ([(0, 0, 192, 0.004)], 0, ("--sample-diameter", 384), False),
        ([(0, 0, 192, 0.004)], 0, ("--tilt", 30), False),
        ([(0, 0, 58, 0.01), *HOLES], 0, (), False),
        ([(0, 0, 58, 0.01), *HOLES], 0.5, (), False),
    ],
)
def test_only_a_wide_sample_gets_the_note(sample, offset, options, is_told):
    random = np.random.default_rng(3)
    paths = rods(sample, TURN)[:, None] + offset + random.normal(0, 0.01, (len(TURN), 4, 128))
    paths += random.normal(0, 0.002, (4, 128))
    for data, kind in (frames(paths), "counts"), (paths.astype("f4"), "attenuation"):
        said = told(save(data, TURN), *CENTER, *options, "--input", kind, "--slices", 1)
        assert ("relative" in said and "--sample-diameter" in said) == is_told
        assert not warned("relative")
