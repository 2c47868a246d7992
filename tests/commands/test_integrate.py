"""hst-integrate. The kernels and the geometry have their own tests; these are about files and options."""

import json
import os
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from image_files import write_image, write_series
from support import assert_refused, read_png, read_record, read_volume, recon, run

SIDE, DISTANCE_MM = 64, 100  # A pixel is 1 mm.
ROW, COLUMN = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2  # From the beam.
RADIUS = np.hypot(ROW, COLUMN)
PONI = f"""poni_version: 2
Detector: Detector
Detector_config: {{"pixel1": 1e-3, "pixel2": 1e-3, "max_shape": [{SIDE}, {SIDE}]}}
Distance: 0.1
Poni1: {SIDE / 2000}
Poni2: {SIDE / 2000}
Rot1: 0
Rot2: 0
Rot3: 0
Wavelength: 2e-10
"""
# Bins of three pixels, without corrections.
PLAIN = ("--unit", "r_mm", "--bins", 10, "--radial-range", "0:30", "--no-solid-angle")


@pytest.fixture(autouse=True)
def calibration(own_folder):
    Path("setup.poni").write_text(PONI)


def image(name, values, dtype="f4"):
    values = np.asarray(values, dtype)
    tifffile.imwrite(name, values if values.ndim >= 2 else np.full((SIDE, SIDE), values), photometric="minisblack")
    return name


def integrate(frames, *options, output="out.h5"):
    done = run("hst-integrate", frames, "--poni", "setup.poni", "-o", output, "--overwrite", *options)
    if output != "out.h5":
        return done
    with h5py.File(output) as file:
        return {name: values[()] for name, values in file["entry/data"].items()}


def test_frames_and_darks_may_be_edf_or_fits():
    write_series("raw/ring_{}.edf", [np.full((SIDE, SIDE), level, "u2") for level in (12, 22, 32)])
    dark = write_image("dark.fits", np.full((SIDE, SIDE), 2))
    assert np.allclose(integrate("raw/ring_*.edf[1:]", "--dark", dark, *PLAIN)["intensity"], [[20], [30]])


@pytest.mark.parametrize(
    ("unit", "place"),
    [
        ("r_mm", 20),
        ("2th_deg", np.degrees(np.arctan(0.2))),
        ("q_nm^-1", 4 * np.pi * np.sin(np.arctan(0.2) / 2) / 0.2),
        ("q_A^-1", 4 * np.pi * np.sin(np.arctan(0.2) / 2) / 2),
    ],
)
def test_a_ring_is_at_its_place(unit, place):
    got = integrate(image("ring.tif", np.exp(-((RADIUS - 20) ** 2) / 2)), "--unit", unit, "--no-solid-angle")
    assert got["intensity"].shape == got["count"].shape == got["errors"].shape == (1, 1000)
    assert np.average(got["radial"], weights=got["intensity"][0]) == pytest.approx(place, rel=2e-3)
    assert got["count"].sum() == pytest.approx(SIDE * SIDE)


def test_all_corrections_together():
    random = np.random.default_rng(1)
    dark, flat = random.uniform(5, 10, (3, SIDE, SIDE)), random.uniform(0.5, 2, (SIDE, SIDE))
    squared = RADIUS**2 + DISTANCE_MM**2
    solid_angle, polarization = (DISTANCE_MM**2 / squared) ** 1.5, 1 - COLUMN**2 / squared
    frame = dark.mean(axis=0) + 70 * flat * solid_angle * polarization
    mask = random.random(frame.shape) < 0.3
    frame[mask], frame[10], frame[11], frame[:, 40], flat[20, 20] = 1e6, -2, -1, np.nan, 0
    options = ("--dark", image("dark.tif", dark), "--flat", image("flat.tif", flat), "--polarization", 1)
    options += ("--mask", image("mask.tif", mask, "u1"), "--dummy=-1", "--delta-dummy", 1)
    got = integrate(image("frame.tif", frame), *options, "--unit", "r_mm", "--radial-range", "0:60", "--bins", 20)
    assert np.allclose(got["intensity"][0, :15], 70, rtol=1e-6)
    assert (got["intensity"][0, 16:] == -1).all() and not got["count"][0, 16:].any()


def test_errors_are_the_scatter_of_poisson_counts():
    frames = np.random.default_rng(2).poisson(40, (400, SIDE, SIDE))
    got = integrate(image("frames.tif", frames, "u2"), *PLAIN)
    assert np.allclose(got["intensity"].std(axis=0), got["errors"].mean(axis=0), rtol=0.12)


def test_a_sector_across_180_degrees():
    frame = image("frame.tif", np.where(abs(np.arctan2(ROW, COLUMN)) > np.radians(160), 9, 7))
    assert np.allclose(integrate(frame, *PLAIN, "--azimuth-range", "170:190")["intensity"][0, 4:], 9)
    assert np.allclose(integrate(frame, *PLAIN, "--azimuth-range=-90:90")["intensity"][0, 1:], 7)


def test_a_stack_larger_than_memory_in_each_format():
    levels = np.arange(1.0, 138)
    frames = image("frames.tif", levels[:, None, None] * np.ones((SIDE, SIDE)))
    options = (*PLAIN, "--memory", "1M", "--threads", 3)
    got = integrate(frames, *options, "--preview", "plot.png")
    assert np.allclose(got["intensity"], levels[:, None]) and np.allclose(got["radial"], np.arange(1.5, 30, 3))
    assert read_png("plot.png").std() > 0
    with h5py.File("out.h5") as file:
        assert file["entry/data/radial"].attrs["units"] == "mm"
        assert file["entry/process/poni/data"][()].decode() == PONI
        assert json.loads(file["entry/process/settings/data"][()])["radial-range"] == [0, 30]

    integrate(frames, *options, output="out.xy")
    assert np.array_equal(np.loadtxt("out.xy", "f4").T, [got["radial"], *got["intensity"]])
    integrate(frames, *options, output="out.xye")
    assert np.array_equal(np.loadtxt("out.xye", "f4").T[2::2], got["errors"])
    assert sorted(os.listdir()) == ["frames.tif", "out.h5", "out.xy", "out.xye", "plot.png", "setup.poni"]


@pytest.mark.parametrize("turn", [None, "90:-90"])
def test_diffraction_tomography_tells_two_phases_apart(turn):
    """Each phase is a disc in the sample, and scatters into a ring of its own."""
    phases = [(10, 5, 9, 3), (-11, -4, 7, 7)]  # x, y, radius, and the bin of its ring.
    first, last = map(float, (turn or "0:180").split(":"))
    angles, positions = np.radians(np.linspace(first, last, 45, endpoint=False))[:, None], np.arange(49) - 24
    frames = np.zeros((45, 49, SIDE, SIDE), "f4")
    for x, y, radius, ring in phases:
        across = (positions - x * np.cos(angles) - y * np.sin(angles))[..., None] + np.linspace(-0.4, 0.4, 5)
        chord = 2 * np.sqrt(np.clip(radius**2 - across**2, 0, None)).mean(axis=2)
        frames[..., abs(RADIUS - 3 * ring - 1.5) < 2.5] += 100 * chord[..., None]
    with h5py.File("frames.h5", "w") as file:
        file["frames"] = frames.reshape(-1, SIDE, SIDE)
    options = ("--sinograms", "45,49", *(("--angles", turn) if turn else ()), "--memory", "1M")
    integrate("frames.h5", *PLAIN, *options, output="sinograms.h5")
    recon("sinograms.h5", "--input", "attenuation", "--center", 24, "-o", "volume.h5")

    volume = read_volume("volume.h5")
    assert volume.shape == (10, 49, 49)
    for x, y, radius, own_ring in phases:
        inside = np.hypot(positions - x, -positions[:, None] - y) < radius - 2
        for *_, ring in phases:
            assert volume[ring][inside].mean() == pytest.approx(100 if ring == own_ring else 0, abs=1.5)


def sinograms_of(frames, *options):
    integrate(image("frames.tif", frames), *PLAIN, "--sinograms", "4,3", *options, output="scan.h5")
    with h5py.File("scan.h5") as file:
        return file["exchange/data"][()]


LEVELS = np.arange(1.0, 13).reshape(4, 3)
BEAM = np.array([100.5, 98.25, 97, 80, 81.5, 82, 120, 119, 118.5, 60, 61, 62.75])


def frames_at(levels):
    return np.ravel(levels)[:, None, None] * np.ones((SIDE, SIDE))


def test_a_snake_scan_is_put_in_order():
    taken = [row[::-1] if line % 2 else row for line, row in enumerate(LEVELS)]
    with h5py.File("log.h5", "w") as file:
        file["i0"] = BEAM.reshape(4, 3)
    frames = frames_at(np.ravel(taken) * BEAM / BEAM.mean())
    assert np.allclose(sinograms_of(frames, "--snake", "--monitor", "log.h5::/i0"), LEVELS[:, None])


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(str, BEAM)),
        "\ufeffI0 (counts)\r\n" + "\r\n".join(map(str, BEAM)).replace(".", ","),
        "frame,monitor\n" + "\n".join(f"{k},{reading}" for k, reading in enumerate(BEAM)),
        "# a line for each angle\n" + "\n".join("\t".join(map(str, row)) for row in BEAM.reshape(4, 3)),
    ],
)
def test_a_monitor_may_be_text(text):
    Path("i0.txt").write_text(text)
    assert np.allclose(sinograms_of(frames_at(BEAM), "--monitor", "i0.txt"), BEAM.mean())


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("1\n" * 11, "11 numbers for 12 frames"),
        ("1\n" * 11 + "0", "frame 11"),
        ("1\noff\n", "line 2"),
        ("a,b\n" + "5,7\n" * 12, "24 numbers"),
    ],
)
def test_wrong_monitors(text, saying):
    Path("i0.txt").write_text(text)
    call = (image("frames.tif", frames_at(BEAM)), "--poni", "setup.poni", "-o", "scan.h5", "--sinograms", "4,3")
    assert_refused("hst-integrate", *call, "--monitor", "i0.txt", saying=["--monitor i0.txt", saying])


@pytest.mark.parametrize(
    ("options", "radii"),
    [
        ((), np.arange(1.5, 30, 3)),
        (("--bin", 2, "--slices", "1:5:2"), [9, 21]),
        (("--depth", 2, "--center-row", 2.5), [7.5, 10.5]),
    ],
)
def test_the_radial_axis_reaches_the_volume(options, radii):
    frames = image("frames.tif", np.broadcast_to(RADIUS, (8 * 6, SIDE, SIDE)))
    integrate(frames, *PLAIN, "--sinograms", "8,6", output="scan.h5")
    for output in "maps.h5", "maps.zarr":
        recon("scan.h5", "--center", 2.5, "-o", output, *options)
        assert read_record(output)["slice_axis"] == {"name": "r", "units": "mm", "values": pytest.approx(radii)}
    with h5py.File("maps.h5") as file:
        data = file["entry/data"]
        assert data.attrs["axes"][0] == "radial" and np.allclose(data["radial"], radii)
        # Each bin's intensity is its radius.
        levels = data["data"][()].mean(axis=(1, 2))
        assert np.allclose(levels / levels[-1], np.divide(radii, radii[-1]), atol=0.03)


def test_empty_bins_are_zero_in_sinograms_and_warned_of():
    frames = image("frames.tif", np.full((6, SIDE, SIDE), -1))
    assert "every bin is empty" in integrate(frames, "--dummy=-1", "--sinograms", "2,3", output="scan.h5").stderr
    with h5py.File("scan.h5") as file:
        assert np.array_equal(file["exchange/data"], np.zeros((2, 1000, 3)))


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        (("--mask", "small.tif"), ("--mask small.tif", "3 x 5", "64 x 64")),
        (("--flat", "small.tif"), ("--flat small.tif", "3 x 5")),
        (("--mask", "frame.tif"), ("--mask frame.tif", "every pixel")),
        (("--mask", ""), ("--mask",)),
        (("--poni", "absent.poni"), ("absent.poni",)),
        (("--poni", "cropped.poni"), ("cropped.poni", "max_shape")),
        (("--poni", "plain.poni"), ("plain.poni", "Wavelength")),
        (("--bins", 0), ("--bins",)),
        (("--unit", "d_A"), ("--unit", "2th_deg")),
        (("--radial-range", "500:600"), ("--radial-range", "covers 0 to")),
        (("--azimuth-range", "0:400"), ("--azimuth-range", 360)),
        (("--polarization", 95), ("--polarization",)),
        (("--delta-dummy", 1), ("--dummy",)),
        (("--sinograms", "2,3"), ("--sinograms", "1 frame")),
        (("--sinograms", "1,1", "-o", "out.xy"), ("--sinograms", ".h5")),
        (("--angles", "0:360"), ("--sinograms",)),
        (("--snake",), ("--snake", "--sinograms")),
        (("--monitor", "old.xy"), ("--monitor", "--sinograms")),
        (("-o", "out.tif"), ("out.tif", ".xy")),
        (("-o", "old.xy"), ("old.xy", "--overwrite")),
        (("--preview", "frame.tif"), ("--preview",)),
    ],
)
def test_wrong_calls(options, saying):
    image("small.tif", np.zeros((3, 5)))
    Path("old.xy").write_text("1 2\n")
    Path("cropped.poni").write_text(PONI.replace("[64, 64]", "[128, 64]"))
    Path("plain.poni").write_text(PONI.replace("Wavelength", "# Wavelength"))
    arguments = (image("frame.tif", 7), "--poni", "setup.poni", "-o", "out.h5", *options)
    assert_refused("hst-integrate", *arguments, saying=saying)


@pytest.mark.parametrize("output", ["out.h5", "out.xy"])
@pytest.mark.parametrize("room", [1000, 30000])
def test_a_full_disk_keeps_the_old_result(output, room):
    frames = image("frames.tif", np.ones((20, SIDE, SIDE)))
    integrate(frames, output=output)
    assert_refused(
        "hst-integrate",
        *(frames, "--poni", "setup.poni", "-o", output, "--overwrite"),
        saying=(output, "too large"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )


def test_a_measured_frame_agrees_with_pyfai():
    data = Path(os.environ.get("HST_TEST_DATA", "absent"))
    if not (data / "reference/pixium_pyfai.h5").exists():
        pytest.skip("HST_TEST_DATA names no folder with measured frames")
    with h5py.File(data / "reference/pixium_pyfai.h5") as file:
        want, (low, high) = file["intensity"][()], file.attrs["radial_range"]
    frame = data / "diffraction/dls_pixium_03150.tif"
    got = integrate(frame, "--poni", frame.with_suffix(".poni"), "--unit", "2th_deg", "--radial-range", f"{low}:{high}")
    assert np.allclose(got["intensity"][0, 5:-1], want[5:-1], rtol=1e-4)
