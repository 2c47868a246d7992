"""hst-median. The kernels have their own tests; these are about files, options and streaming."""

import signal
import subprocess

import h5py
import numpy as np
import pytest
import tifffile
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_refused, call, read_volume, run, snapshot


def noise(shape, dtype="u2"):
    return np.random.default_rng(1).uniform(0, 120, shape).astype(dtype)


def by_sorting(frames, rows, columns, padding="edge"):
    padded = np.pad(frames, [(0, 0)] * (frames.ndim - 2) + [(rows // 2,) * 2, (columns // 2,) * 2], padding)
    windows = sliding_window_view(padded, (rows, columns), axis=(-2, -1)).reshape(*frames.shape, -1)
    return np.sort(windows)[..., rows * columns // 2]


def stored(frames, **storage):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("frames", data=frames, **storage)
    return "in.h5::/frames"


def median(source, *options, output="out.h5"):
    run("hst-median", source, "-o", output, "--overwrite", *options)
    return read_volume(output)


@pytest.mark.parametrize(
    ("output", "dtype"), [("out.h5", "f8"), ("out.h5", "f2"), ("out.tif", "i4"), ("out/", "u1"), ("out.zarr", "u4")]
)
def test_every_output_keeps_the_type(output, dtype):
    frames = noise((3, 20, 30), dtype)
    got = median(stored(frames), "--size", "3,5", output=output)
    assert got.dtype == dtype and np.array_equal(got, by_sorting(frames, 3, 5))


@pytest.mark.parametrize("output", ["out.h5", "out.tif"])
def test_one_image_stays_one_image(output):
    tifffile.imwrite("in.tif", image := noise((20, 30)), byteorder=">")
    assert np.array_equal(median("in.tif", "--size", 9, output=output), by_sorting(image, 9, 9))


@pytest.mark.parametrize(("edges", "padding"), [("reflect", "symmetric"), ("mirror", "reflect"), ("constant",) * 2])
def test_edges(edges, padding):
    frames = noise((1, 6, 7))
    assert np.array_equal(median(stored(frames), "--size", 5, "--edges", edges), by_sorting(frames, 5, 5, padding))


def test_shrinking_and_thresholds():
    row = stored(np.int16([[[9, 1, 5, 90, 6, -80, 7]]]))
    assert median(row, "--size", "1,3", "--edges", "shrink").tolist() == [[[9, 5, 5, 6, 6, 6, 7]]]
    assert median(row, "--size", "1,3", "--threshold", 4).tolist() == [[[9, 1, 5, 6, 6, 6, 7]]]
    assert median(row, "--size", "1,3", "--threshold", 4, "--bright-only").tolist() == [[[9, 1, 5, 6, 6, -80, 7]]]


@pytest.mark.parametrize("chunks", [None, (7, 16, 64), (101, 2, 64)])
def test_a_stack_larger_than_memory(chunks):
    frames = noise((101, 50, 64))
    source = stored(frames, chunks=chunks, compression=chunks and "gzip")
    assert np.array_equal(median(source, "--size", 3, "--memory", "300K", "--threads", 4), by_sorting(frames, 3, 3))


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        (("--size", 4), ("--size", "odd")),
        (("--size", "3,85"), ("--size", 83)),
        (("--size", "3,3,3"), ("--size", "ROWS,COLUMNS")),
        ((), ("--size",)),
        (("--size", 3, "--edges", "wrap"), ("--edges", "shrink")),
        (("--size", 3, "--threshold=-1"), ("--threshold",)),
        (("--size", 3, "--bright-only"), ("--threshold",)),
        (("--size", 3, "-o", "in.h5", "--overwrite"), ("input",)),
        (("--size", 3, "-o", "out.jpg"), ("out.jpg", ".tif")),
    ],
)
def test_wrong_calls(options, saying):
    assert_refused("hst-median", stored(noise((2, 8, 8))), "-o", "out.h5", *options, saying=saying, status=2)


def test_nothing_is_lost_or_left():
    source = stored(noise((40, 64, 64)), chunks=(1, 64, 64), compression="gzip")
    assert_refused("hst-median", source, "-o", "out.h5", "--size", 3, "--memory", "1K", saying=("--memory",))
    median(source, "--size", 3)
    assert_refused("hst-median", source, "-o", "out.h5", "--size", 5, saying=("--overwrite",))
    with h5py.File("in.h5", "a") as file:
        file["frames"].id.write_direct_chunk((33, 0, 0), b"not deflate")
    options = ("--size", 5, "--overwrite", "--memory", "200K")
    assert_refused("hst-median", source, "-o", "out.h5", *options, saying=("in.h5",), status=1)


def test_ctrl_c_leaves_nothing():
    source = stored(noise((300, 256, 256), "u1"))
    before = snapshot()
    arguments = call("hst-median", source, "-o", "out.h5", "--size", 83, "--memory", "1M")
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("device: ")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert snapshot() == before
