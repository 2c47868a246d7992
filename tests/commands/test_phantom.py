"""hst-phantom: its scans against the balls that it records, and what hst-recon makes of them."""

import functools
import json
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import assert_refused, read_volume, recon, run

SMALL = ("--size", 67, "--rows", 63, "--projections", 90)  # A frame fills one bitshuffle block, a short one and a rest.
PHYSICS = ("--energy", 20, "--distance", 0.05, "--pixel-size", 2)


def phantom(name, *options):
    run("hst-phantom", "-o", name, *SMALL, *options)
    return name


def read(name, *paths):
    with h5py.File(name) as file:
        return [file[path][()] for path in paths]


def balls_of(name):
    return zip(*read(name, *(f"phantom/{key}" for key in ("x", "y", "z", "radius", "attenuation"))))


def transmission_of(name):
    data, flats, darks = read(name, "exchange/data", "exchange/data_white", "exchange/data_dark")
    return (data - darks.mean(axis=0)) / (flats.mean(axis=0) - darks.mean(axis=0))


@pytest.mark.parametrize("sample, center, tilt, roll", [("ball", 33, 0, 0), ("plate", 35.25, 25, -3)])
def test_counts_are_the_line_integrals_of_the_recorded_balls(sample, center, tilt, roll):
    name = phantom("a.h5", "--sample", sample, "--center", center, "--tilt", tilt, f"--roll={roll}")
    angles, *axis = read(name, "exchange/theta", "phantom/center", "phantom/tilt", "phantom/roll")
    assert axis == [center, tilt, roll] and np.allclose(angles, np.arange(90) * (4 if tilt else 2))
    # Pixels as complex numbers, turned back by the roll; the balls turned by the angle and seen under the tilt.
    pixels = (np.arange(67) - center + 1j * (np.arange(63)[:, None] - 31)) * np.exp(-1j * np.radians(roll))
    want = 0
    for x, y, z, radius, attenuation in balls_of(name):
        turned = complex(x, y) * np.exp(-1j * np.radians(angles[::9]))
        seen = turned.real + 1j * (turned.imag * np.sin(np.radians(tilt)) + z * np.cos(np.radians(tilt)))
        want += 2 * attenuation * np.sqrt(np.clip(radius**2 - abs(pixels - seen[:, None, None]) ** 2, 0, None))
    assert want.max() > 0.3 and abs(transmission_of(name)[::9] - np.exp(-want)).max() < 2e-5


@pytest.mark.parametrize("layout", ["exchange", "nxtomo"])
def test_storage_changes_no_value(layout):
    flaws = ("--noise", "--stripes", 0.02, *PHYSICS)
    recon(phantom("plain.h5", *flaws, "--threads", 1), "--center", 33)
    for storage in (
        ["none", "none"],
        ["sinogram", "none"],
        ["frame", "gzip"],
        ["sinogram", "zstd"],
        ["frame", "bitshuffle-lz4"],
    ):
        phantom("a.h5", *flaws, "--layout", layout, "--chunks", storage[0], "--compression", storage[1], "--overwrite")
        recon("a.h5", "--center", 33, "--overwrite")
        assert np.array_equal(read_volume("a_rec.h5"), read_volume("plain_rec.h5"))
        with h5py.File("a.h5") as file:
            data = file["exchange/data" if layout == "exchange" else "entry0000/data/data"]
            assert data.chunks == {"none": None, "frame": (1, 63, 67), "sinogram": (len(data), 1, 67)}[storage[0]]
            if storage[1] in ("none", "gzip"):
                assert np.array_equal(data[-90:], *read("plain.h5", "exchange/data"))
    found = json.loads(run("hst-info", "a.h5", "--json").stdout)
    assert [found[key] for key in ("energy_kev", "distance_m", "pixel_size_um")] == pytest.approx([20, 0.05, 2])


def test_flaws_have_their_stated_size():
    clean = transmission_of(phantom("clean.h5"))
    (noisy,) = read(phantom("noisy.h5", "--noise"), "exchange/data")
    assert np.std((noisy - 100 - 39900 * clean) / np.sqrt(39900 * clean)) == pytest.approx(1, abs=0.02)
    (zingers,) = read(phantom("zingers.h5", "--zingers", 0.01), "exchange/data")
    assert np.mean(zingers == 65535) == pytest.approx(0.01, rel=0.1)
    wide = ("--size", 500, "--rows", 1)
    gain = transmission_of(phantom("stripes.h5", *wide, "--stripes", 0.1)) / transmission_of(phantom("wide.h5", *wide))
    assert set(np.round(gain, 2).flat) == {0.9, 1, 1.1}


def test_phase_retrieval_removes_the_fringes():
    volumes = []
    for number, (made, retrieved) in enumerate([((), ()), (("--paganin", 20), ()), (("--paganin", 20),) * 2]):
        recon(phantom(f"{number}.h5", *PHYSICS, *made), "--center", 33, *retrieved)
        volumes.append(read_volume(f"{number}_rec.h5"))
    with_fringes, after = (np.linalg.norm(volume - volumes[0]) for volume in volumes[1:])
    assert after < with_fringes / 5


def traced(name, k, vergence=0, pore_scale=1, places=None):
    """The line integrals of projection k, from the ray of each pixel through the recorded balls and rods."""
    with h5py.File(name) as file:
        truth = {key: item[()] for key, item in file["phantom"].items()}
        angle, tilt = np.radians([file["exchange/theta"][k], truth["tilt"]])
    rows, columns = np.mgrid[:63, :67] if places is None else places
    u = columns - truth["center"] - (truth["du"][k] if "du" in truth else 0)
    v = rows - truth["center_row"] - (truth["dv"][k] if "dv" in truth else 0)
    right, along, up = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    down, ahead = np.sin(tilt) * along + np.cos(tilt) * up, np.cos(tilt) * along - np.sin(tilt) * up
    point = u[..., None] * right + v[..., None] * down
    ray = ahead + vergence * point
    ray /= np.linalg.norm(ray, axis=-1, keepdims=True)
    point -= truth.get("lift", 0) * up

    def chord(middle, radius):
        start, way = point[..., : len(middle)] - middle, ray[..., : len(middle)]
        a, b, c = (way * way).sum(-1), (start * way).sum(-1), (start * start).sum(-1) - radius**2
        return 2 * np.sqrt(np.clip(b * b - a * c, 0, None)) / a

    rods = zip(*(truth.get(f"rod_{key}", []) for key in ("x", "y", "radius", "attenuation")))
    total = sum(value * chord((x, y), radius) for x, y, radius, value in rods)
    return total + sum(a * chord((x, y, z), r * (pore_scale if a < 0 else 1)) for x, y, z, r, a in balls_of(name))


@pytest.mark.parametrize(
    "options, vergence",
    [
        ("--sample capillary", 0),
        ("--sample rod --diameter 150 --height=-70.5 --jitter 2", 0),
        ("--sample capillary --tilt 20 --source-distance 0.02 --pixel-size 100 --drift=4,-3 --height 9", 0.005),
        ("--diameter 40 --jitter 1.5 --height 11", 0),
    ],
)
def test_rods_and_moved_samples_match_traced_rays(options, vergence):
    got = transmission_of(phantom("a.h5", *options.split()))
    for k in 0, 37, 89:
        assert abs(got[k] - np.exp(-traced("a.h5", k, vergence))).max() < 2e-5


def test_saved_shifts_are_undone_by_recon():
    phantom("a.h5", "--jitter", 1.5, "--drift=6,-3", "--diameter", 44, "--save-shifts", "shifts.csv")
    shifts = np.loadtxt("shifts.csv", delimiter=",", skiprows=1)
    assert np.array_equal(shifts.T, read("a.h5", "phantom/du", "phantom/dv"))
    assert np.std(shifts - np.linspace(0, 1, 90)[:, None] * [6, -3], axis=0) == pytest.approx([1.5, 1.5], rel=0.2)
    volumes, listed = [], ",".join(f"{column}:{row}" for column, row in shifts)
    for name, *options in (phantom("b.h5", "--diameter", 44),), ("a.h5",), ("a.h5", f"--shifts={listed}"):
        recon(name, "--center", 33, "--filter", "hann", "--overwrite", *options)
        volumes.append(read_volume(name.replace(".h5", "_rec.h5")))
    blurred, undone = (np.linalg.norm(volume - volumes[0]) for volume in volumes[1:])
    assert undone < blurred / 8


@pytest.mark.parametrize("sample", ["ball", "rod"])
def test_stacked_scans_overlap_and_state_their_height(sample):
    common = ("--sample", sample, "--pixel-size", 2)
    (low,) = read(phantom("a.h5", *common, "--height", 15), "exchange/data")
    data, heights = read(
        phantom("b.nx", *common, "--height=-25", "--layout", "nxtomo"),
        "entry0000/data/data",
        "entry0000/sample/y_translation",
    )
    assert abs(low[:, 40:].astype(int) - data[20:, :23]).max() <= 1 and set(heights) == {-50}
    assert read("a.h5", "measurement/instrument/sample_motor_stack/setup/y") == [0.03]


def test_pores_grow_with_the_stored_time():
    got = transmission_of(phantom("a.h5", "--range", 720, "--growth", 0.8, "--frame-time", 0.25))
    assert np.array_equal(*read("a.h5", "exchange/time"), np.arange(90) / 4)
    for k in 0, 45, 89:
        assert abs(got[k] - np.exp(-traced("a.h5", k, pore_scale=0.2 + 0.8 * k / 89))).max() < 2e-5


def test_hardening_and_distortion_are_the_inverses_of_their_corrections():
    measured = -np.log(transmission_of(phantom("a.h5", "--hardening", 0.3, "--distortion", "30,36,1.02,1e-3,-4e-5"))[7])
    offset = np.mgrid[:63, :67] - np.array([36.0, 30.0])[:, None, None]
    true = offset
    for _ in range(60):
        true = offset / np.polyval([-4e-5, 1e-3, 1.02], np.hypot(*true))
    want = traced("a.h5", 7, places=true + np.array([36, 30])[:, None, None])
    assert abs(measured + 0.3 * measured**2 - want).max() < 1e-3


def test_the_beam_moves_in_flats_and_projections_alike():
    flats, data = read(phantom("a.h5", "--beam-jitter", 1.5), "exchange/data_white", "exchange/data")
    beams = np.concatenate([flats - 100, (data - 100) / transmission_of(phantom("b.h5"))])[:, :57, :47] / 39900 - 1
    waves = beams.mean(axis=2) @ np.exp(2j * np.pi * np.arange(57) / 19) * 2 / 57
    assert abs(waves) == pytest.approx(0.1, abs=1e-3)
    moves = np.angle(waves / 1j) * 19 / (2 * np.pi)
    assert np.std(moves) == pytest.approx(1.5, rel=0.2) and np.std(moves[:10]) > 0.5


def test_fresnel_fringes_follow_the_contrast_transfer_function():
    """Hardening makes the sample weak, as that function assumes."""
    weak = ("--sample", "plate", "--diameter", 40, "--tilt", 60, "--hardening", 100)
    plain = -np.log(transmission_of(phantom("a.h5", *weak))[3])
    got = -np.log(transmission_of(phantom("b.h5", *weak, "--ctf", 2, *PHYSICS[:4], "--pixel-size", 0.8))[3])
    phase = np.pi * 1.23984e-9 / 20 * 0.05 / 0.8e-6**2 * np.add.outer(*2 * [np.fft.fftfreq(128) ** 2])
    want = np.fft.ifft2(np.fft.fft2(plain, (128, 128)) * (np.cos(phase) + 2 * np.sin(phase))).real[:63, :67]
    assert np.linalg.norm(got - want) < 0.1 * np.linalg.norm(want - plain)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("-o mine.h5", ["mine.h5", "--overwrite"]),
        ("-o a.tif", ["a.tif", ".h5"]),
        ("-o absent/a.h5", ["no folder"]),
        ("-o a.h5 --size 0", ["--size"]),
        ("-o a.h5 --tilt 90", ["--tilt"]),
        ("-o a.h5 --zingers 2", ["--zingers"]),
        ("-o a.h5 --paganin 100 --energy 20", ["--distance"]),
        ("-o a.h5 --ctf 100 --energy 20", ["--ctf", "--distance"]),
        ("-o a.h5 --distortion 128,128,1,0,-1e-4", ["--distortion", "folds"]),
        ("-o a.h5 --sample plate --growth 0.5", ["--growth", "plate"]),
        ("-o a.h5 --sample rod --tilt 80", ["--tilt", "rod"]),
        ("-o a.h5 --drift 3", ["--drift", "COLUMNS,ROWS"]),
        ("-o a.h5 --diameter 1", ["--diameter"]),
        ("-o a.h5 --jitter 1 --save-shifts a.h5", ["--save-shifts"]),
        ("-o a.h5 --chunks none --compression zstd", ["--chunks"]),
        ("-o a.h5 --size 16384 --projections 100000", ["a.h5", "No space"]),
    ],
)
def test_bad_phantom_call(arguments, words):
    Path("mine.h5").write_text("mine")
    assert_refused("hst-phantom", *arguments.split(), saying=words)


@pytest.mark.parametrize("chunks", ["none", "frame"])
def test_full_disk_keeps_the_old_scan(chunks):
    size = Path(phantom("a.h5", "--chunks", chunks)).stat().st_size
    for limit in 3000, size // 2, size - 1:
        cap = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (limit, limit))
        arguments = ("-o", "a.h5", *SMALL, "--chunks", chunks, "--overwrite")
        assert_refused("hst-phantom", *arguments, saying=["a.h5", "File too large"], status=1, preexec_fn=cap)
