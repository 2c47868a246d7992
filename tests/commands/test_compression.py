"""Compressed volumes, their pyramids and shards, and compressed frames."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from support import (
    COMPRESSED_OUTPUTS,
    DEVICE,
    SHARDS,
    assert_one_error,
    assert_refused,
    read_png,
    read_record,
    read_volume,
    recon,
    run,
)
from zarr_reader import read_attributes, read_zarr_level

BUDGET = "--memory" if DEVICE == "cpu" else "--gpu-memory"
FORMS = {name: options[2:] for name, options in COMPRESSED_OUTPUTS.items()} | {"parts.h5": ("--parts", 3)}


def phantom(name, *options):
    run("hst-phantom", "-o", name, *options)
    return name


def size_of(name):
    paths = [Path(name), *Path(name, "0" if name.endswith("zarr") else "").rglob("*"), *Path().glob("parts_parts/*")]
    return sum(path.stat().st_size for path in paths if path.is_file())


def volume_of(*arguments, name="plain.h5"):
    recon(*arguments, "-o", name, "--overwrite", "--report", "report.json")
    return read_volume(name)


def report():
    return json.loads(Path("report.json").read_text())


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """Slices of several tiles, which do not fill the last."""
    path = tmp_path_factory.mktemp("noisy") / "noisy.h5"
    return phantom(path, "--size", 301, "--rows", 35, "--projections", 200, "--noise"), "--center", 150


@pytest.mark.parametrize("name", FORMS)
def test_a_stated_tolerance_holds_in_every_format(noisy, name):
    plain = volume_of(*noisy)
    assert "tolerance" not in report()
    done = recon(*noisy, "-o", name, *FORMS[name], "--compress", 1e-4, "--report", "report.json")
    # The largest power of two within twice the tolerance.
    assert np.array_equal(read_volume(name), np.rint(plain * 2**13) / 2**13)
    assert report()["tolerance"] == read_record(name)["tolerance"] == 1e-4 and "within 1e-04" in done.stdout
    assert not report()["warnings"] and size_of(name) < plain.nbytes / 2.5
    assert "already whole" in recon(*noisy, "-o", name, *FORMS[name], "--compress", 1e-4, "--resume").stderr
    assert_refused("hst-recon", *noisy, "-o", name, *FORMS[name], "--resume", saying=["--compress 1e-04"])


@pytest.mark.parametrize("name", ["small.h5", "small.tif", "shards.zarr"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint16", "uint8"])
def test_every_type(noisy, name, dtype):
    # Values beyond the range lie at the type's ends, where rounding must not wrap round.
    arguments = (*noisy, "--slices", "15:18", "--dtype", dtype, *["--range", "0:0.004"] * (dtype[0] == "u"))
    plain = volume_of(*arguments)
    assert np.array_equal(volume_of(*arguments, *FORMS[name], "--compress", "lossless", name=name), plain)
    whole = size_of(name)
    assert report()["tolerance"] == 0
    small = volume_of(*arguments, *FORMS[name], "--compress", 2e-4, name=name)
    assert small.dtype == dtype and size_of(name) < 0.9 * whole
    assert 5e-5 < np.abs(small.astype("f8") - plain).max() * report().get("scaling_factor", 1) <= 2e-4


@pytest.mark.parametrize("options", ["", "--filter hann", "--mask 0.5", "--pixel-size 0.5", "--tilt 20"])
def test_noise_grows_by_a_hundredth_at_most(options):
    tilt = options.split() if "tilt" in options else []
    shape = ("--size", 192, "--rows", 64, "--projections", 300, *tilt)
    arguments = ("--center", 95.5, "--slices", "28:36", *options.split())
    clean = volume_of(phantom("clean.h5", *shape), *arguments)
    plain = volume_of(phantom("scan.h5", *shape, "--noise"), *arguments)
    small = volume_of("scan.h5", *arguments, "--compress", "noise", name="small.h5")
    noise, after = ((volume - clean)[:, 64:128, 64:128].std() for volume in (plain, small))
    assert noise / 25 < report()["tolerance"] and after < 1.011 * noise
    assert np.abs(small - plain).max() <= report()["tolerance"]
    assert float(read_record("small.h5")["settings"]["compress"]) == report()["tolerance"]
    assert "already whole" in recon("scan.h5", *arguments, "--compress", "noise", "-o", "small.h5", "--resume").stderr


@pytest.mark.parametrize("height", [0, 1])
def test_a_volume_without_noise_goes_by_its_range(height):
    frames = np.zeros((8, 64, 64), "f4")
    frames[:, 20:40, 10:30] = height
    tifffile.imwrite("frames.tif", frames, photometric="minisblack")
    arguments = ("frames.tif", "--input", "attenuation", "--angles", "0:180", "--center", 31.5, "--repair", "off")
    done = recon(*arguments, "--product", "projections", "--compress", "noise", "-o", "a.h5", "--report", "report.json")
    assert "no noise" in done.stderr and np.array_equal(read_volume("a.h5"), frames)
    assert height * 0.5e-5 <= report()["tolerance"] <= height * 1e-5


def halved(volume, axes):
    for axis in axes:
        if volume.shape[axis] % 2:
            volume = np.concatenate([volume, volume.take([-1], axis)], axis)
        volume = (
            volume.take(range(0, volume.shape[axis], 2), axis) + volume.take(range(1, volume.shape[axis], 2), axis)
        ) / 2
    return volume


@pytest.mark.parametrize("form", [(), SHARDS, ("--compress", 1e-4), ("--compress", 1e-4, *SHARDS)])
@pytest.mark.parametrize(
    ("options", "axes"),
    [("", (0, 1, 2)), (f"{BUDGET} 14M", (0, 1, 2)), ("--slices 1:35:3", (1, 2)), ("--series 90", (1, 2, 3))],
)
def test_each_level_is_the_mean_of_the_one_before(noisy, form, options, axes):
    recon(*noisy, "-o", "out.zarr", *form, *options.split())
    attributes = read_attributes("out.zarr")
    levels = [
        read_zarr_level(Path("out.zarr", level["path"]))
        for level in attributes.get("ome", attributes)["multiscales"][0]["datasets"]
    ]
    assert [level.shape[-1] for level in levels] == [301, 151, 76]
    for fine, coarse in zip(levels, levels[1:]):
        assert np.array_equal(coarse, halved(fine.astype("f8"), axes).astype("f4"))


def test_either_version_of_zarr_replaces_the_other_and_keeps_what_is_not_its_own(noisy):
    arguments = (*noisy, "--slices", "0:4", "-o", "out.zarr", "--overwrite")
    recon(*arguments)
    plain = read_volume("out.zarr")
    Path("out.zarr/.zattrs").write_text(json.dumps(read_attributes("out.zarr") | {"mine": 1}))
    Path("out.zarr/0/notes.txt").write_text("mine")
    for form, names in (SHARDS, {"zarr.json"}), (SHARDS, {"zarr.json"}), ((), {".zattrs", ".zgroup"}):
        recon(*arguments, *form)
        assert np.array_equal(read_volume("out.zarr"), plain) and read_attributes("out.zarr")["mine"] == 1
        assert set(os.listdir("out.zarr")) == {"0", "1", "2"} | names
        assert set(os.listdir("out.zarr/0")) == {"notes.txt"} | ({"c", "zarr.json"} if form else {"0", ".zarray"})


@pytest.mark.parametrize("name", ["small.zarr", "shards.zarr"])
def test_zarr_python_reads_it(noisy, name):
    zarr = pytest.importorskip("zarr", minversion="3" if FORMS[name] else None)
    volume = volume_of(*noisy, *COMPRESSED_OUTPUTS[name], name=name)
    assert np.array_equal(zarr.open(name, mode="r")["0"][:], volume)


def test_hdf5_needs_no_plug_in_and_can_change_the_file(noisy):
    volume = volume_of(*noisy, "--compress", "noise", name="small.h5")
    without = {**os.environ, "HDF5_PLUGIN_PRELOAD": "::"}
    change = "import h5py; f = h5py.File('small.h5', 'a'); f['entry/data/data'][3] += 1; f['mine'] = range(999)"
    subprocess.run([sys.executable, "-c", change], env=without, check=True)
    volume[3] += 1
    assert np.array_equal(read_volume("small.h5"), volume)
    if not shutil.which("h5dump"):
        pytest.skip("needs h5dump")
    subprocess.run(
        "h5dump -d /entry/data/data -b LE -o raw small.h5".split(), env=without, check=True, capture_output=True
    )
    assert np.array_equal(np.fromfile("raw", "<f4"), volume.ravel())


@pytest.mark.parametrize("options", ["--series 90", "--sweep center=149:151:1", "--product projections"])
@pytest.mark.parametrize("name", ["small.h5", "small.zarr"])
def test_other_products_and_their_previews(noisy, options, name):
    arguments = (*noisy[: 1 if "sweep" in options else 3], *options.split(), "--preview", "look.png")
    plain, picture = volume_of(*arguments), read_png("look.png")
    assert np.array_equal(volume_of(*arguments, "--compress", "lossless", name=name), plain)
    assert np.array_equal(read_png("look.png"), picture)
    assert np.abs(volume_of(*arguments, "--compress", "noise", name=name) - plain).max() <= report()["tolerance"]


def test_stitched_scans_are_rounded_once(noisy):
    arguments = (noisy[0], shutil.copy(noisy[0], "lower.h5"), *noisy[1:], "--stitch", "--stitch-offsets", "0,20")
    plain = volume_of(*arguments)
    small = volume_of(*arguments, "--compress", "noise", name="small.zarr")
    assert 0 < np.abs(small - plain).max() <= report()["tolerance"] and size_of("small.zarr") < plain.nbytes / 3


@pytest.mark.parametrize("value", ["-1", "nan", "1e-20", "gzip", "1e-4,2"])
def test_a_bad_tolerance_is_refused(noisy, value):
    assert_refused("hst-recon", *noisy, f"--compress={value}", saying=["--compress"], status=2)


def test_shards_are_for_zarr(noisy):
    assert_refused("hst-recon", *noisy, *SHARDS, "-o", "out.h5", saying=["--zarr-version", "out.h5"], status=2)


WIDE = ("--size", 500, "--rows", 150, "--projections", 60, "--noise")


@pytest.mark.parametrize(
    "options", ["", "--slices 77", "--bin 2 --exclude 3:9", f"--tilt 5 --slices 70:80 {BUDGET} 40M"]
)
def test_compressed_frames_give_the_volume_of_plain_ones(options):
    arguments = (
        ("--center", 249.5, "--region", "200:300,100:400", *options.split())
        if "bin" not in options
        else options.split()
    )
    plain = volume_of(phantom("frames.h5", *WIDE), *arguments)
    coded = phantom("coded.h5", *WIDE, "--compression", "bitshuffle-lz4")
    assert np.allclose(volume_of(coded, *arguments), plain, rtol=0, atol=1e-5 * np.abs(plain).max())
    plan = recon(coded, *arguments, "--dry-run").stdout
    # One row of each of these few frames is less than a GPU takes at once.
    assert "cache" not in plan and ("decoded on the GPU" in plan) == (DEVICE != "cpu" and options != "--slices 77")


def test_a_damaged_block_is_the_same_error_on_every_device_and_spares_other_rows():
    scan = phantom("coded.h5", *WIDE, "--compression", "bitshuffle-lz4")
    arguments = (scan, "--center", 249.5, "--repair", "off", "--normalize", "none")
    first = volume_of(*arguments, "--slices", "0:20")
    with h5py.File(scan, "a") as file:
        chunk = file["exchange/data"].id.read_direct_chunk((31, 0, 0))[1]
        file["exchange/data"].id.write_direct_chunk((31, 0, 0), chunk[:-300] + b"\xff" * 300)
    assert np.array_equal(volume_of(*arguments, "--slices", "0:20"), first)
    for device in DEVICE, "cpu":
        message = recon(*arguments, "--device", device, "-o", f"{device[:4]}.h5", "--overwrite", status=1).stderr
        assert_one_error(message, "is damaged")
        assert re.search(r"the chunk at \[31, 0, 0\]: an LZ4 block is broken", message)
