"""Running the commands, a scan with a known answer, and readers of the outputs that share no code with hst."""

import json
import os
import struct
import subprocess
import zlib
from pathlib import Path

import h5py
import numpy as np
import tifffile
from zarr_reader import read_attributes, read_zarr_level

BIN = Path(os.environ.get("HST_BIN") or Path(__file__).parents[2] / "build/bin").resolve()
DEVICE = os.environ.get("HST_DEVICE", "cpu")

# The scans show one disc, off the axis.
MU, RADIUS, DISC_X, DISC_Y = 0.02, 20, 18, -10
CENTER = ("--center", 63.5)

# One output of each kind, with the options that it needs.
OUTPUTS = {"out.h5": (), "parts.h5": ("--parts", 3), "out.tif": (), "out/": (), "out.zarr": ()}
LOSSLESS, SHARDS = ("--compress", "lossless"), ("--zarr-version", "0.5")
COMPRESSED_OUTPUTS = {
    "small.h5": LOSSLESS,
    "small.tif": LOSSLESS,
    "small/": LOSSLESS,
    "small.zarr": LOSSLESS,
    "shards.zarr": (*LOSSLESS, *SHARDS),
}


def call(program, *arguments):
    """The argument list; a --device among `arguments` wins."""
    return [str(BIN / program), "--device", DEVICE, *map(str, arguments)]


def run(program, *arguments, status=0, **options):
    done = subprocess.run(call(program, *arguments), capture_output=True, timeout=120, check=False, **options)
    done.stdout, done.stderr = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
    assert done.returncode in np.atleast_1d(status), done.stderr
    return done


def recon(*arguments, **options):
    return run("hst-recon", *arguments, **options)


def snapshot(folder="."):
    """Every name below the folder, with the content of the files."""
    return {path: path.read_bytes() if path.is_file() else None for path in Path(folder).rglob("*")}


def assert_one_error(stderr, *words):
    errors = [line for line in stderr.splitlines() if line.startswith("error: ")]
    assert len(errors) == 1 and stderr.endswith(errors[0] + "\n") and "HDF5-DIAG" not in stderr, stderr
    for word in words:
        assert str(word) in errors[0]


def assert_refused(program, *arguments, saying, status=(1, 2), **options):
    """The call fails with one error that has all the words in `saying`, and changes no file."""
    before = snapshot()
    done = run(program, *arguments, status=status, **options)
    assert_one_error(done.stderr, *saying)
    assert done.stdout == ""
    assert snapshot() == before


def write_scan(path, mu=(MU,) * 16, columns=128, projections=180, **storage):
    """A Data Exchange scan over half a turn, with the axis in the middle and the disc's attenuation given by row."""
    angles = np.arange(projections) * 180 / projections
    disc_column = DISC_X * np.cos(np.radians(angles)) + DISC_Y * np.sin(np.radians(angles)) + (columns - 1) / 2
    across = np.arange(columns)[:, None] + np.linspace(-0.4, 0.4, 5) - disc_column[:, None, None]
    chord = 2 * np.sqrt(np.clip(RADIUS**2 - across**2, 0, None)).mean(axis=2)
    counts = 100 + 9900 * np.exp(-chord[:, None, :] * np.array(mu)[:, None])
    with h5py.File(path, "w") as file:
        file.create_dataset("exchange/data", data=counts.round().astype("u2"), **storage)
        file["exchange/data_white"] = np.full((4, len(mu), columns), 10000, "u2")
        file["exchange/data_dark"] = np.full((4, len(mu), columns), 100, "u2")
        file["exchange/theta"] = angles
    return str(path)


def disc_and_air(size):
    """Masks of a slice: the disc without its rim, and the air that every projection sees."""
    row, column = np.mgrid[:size, :size] - (size - 1) / 2
    distance = np.hypot(column - DISC_X, -row - DISC_Y)
    return distance < RADIUS - 3, (distance > RADIUS + 3) & (np.hypot(row, column) < size / 2 - 4)


def assert_shows_disc(volume, mu=MU):
    disc, air = disc_and_air(volume.shape[-1])
    assert np.isfinite(volume).all()
    assert np.allclose(volume[:, disc].mean(axis=1, dtype="f8"), mu, rtol=0, atol=0.01 * MU)
    assert np.sqrt(np.mean(volume[:, air].astype("f8") ** 2)) < 0.02 * np.max(mu)


def read_volume(name):
    if name.endswith(".zarr"):
        return read_zarr_level(Path(name, "0"))
    if name.endswith("/"):
        return np.array([tifffile.imread(path) for path in sorted(Path(name).glob("slice_*.tif"))])
    if name.endswith(".tif"):
        return tifffile.imread(name)
    with h5py.File(name) as file:
        return file["entry/data/data"][()]


def read_record(name):
    """What an output says of how it was made."""
    if name.endswith(".zarr"):
        return read_attributes(name)["hst"]
    if name.endswith(("/", ".tif")):
        with tifffile.TiffFile(min(Path(name).glob("slice_*.tif")) if name.endswith("/") else name) as file:
            return json.loads(file.pages[0].tags["DocumentName"].value)
    with h5py.File(name) as file:
        return json.loads(file["entry/process/record/data"][()])


def read_png(path):
    """As [row, column, colour]. It knows 8-bit RGB without row filters, which is what hst writes."""
    rest, chunks = Path(path).read_bytes()[8:], {}
    while rest:
        size, kind = struct.unpack(">I4s", rest[:8])
        chunks[kind], rest = chunks.get(kind, b"") + rest[8 : 8 + size], rest[12 + size :]
    width, height, depth, colour_type = struct.unpack(">IIBB", chunks[b"IHDR"][:10])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, -1)
    assert (depth, colour_type) == (8, 2) and not rows[:, 0].any()
    return rows[:, 1:].reshape(height, width, 3)
