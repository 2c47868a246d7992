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
