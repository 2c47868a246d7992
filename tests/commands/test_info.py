"""hst-info: what it finds, and its statistics."""

import json

import h5py
import numpy as np
import pytest
import tifffile
from stated import for_all_frames, save_nxtomo, store
from support import CENTER, MU, OUTPUTS, assert_refused, recon, run


def info(*arguments, **options):
    return json.loads(run("hst-info", *arguments, "--json", **options).stdout)


def statistics(values, **storage):
    with h5py.File("values.h5", "w") as file:
        file.create_dataset("values", data=values, **storage)
    return info("values.h5::/values", "--stats")


@pytest.mark.parametrize("name", OUTPUTS)
def test_it_describes_a_volume_as_one(scan, name):
    recon(scan, *CENTER, "-o", name, *OUTPUTS[name], "--slices", "2:8", "--pixel-size", 1e4, "--filter", "hann")
    text = run("hst-info", name).stdout
    assert all(words in text for words in ("a volume made by hst", "6 x 128 x 128", "1/cm", "--filter hann"))
    assert "flats" not in text and "angles" not in text
    found = info(name, "--stats")
    assert found["volume"]["shape"] == [6, 128, 128] and found["max"] == pytest.approx(MU, rel=0.05)
    assert info(scan)["volume"] is None


def test_it_describes_a_scan(scan):
    found = info(scan)
    sizes = [found[key] for key in ("projections", "rows", "columns", "flats", "darks")]
    assert (found["layout"], sizes, found["problems"]) == ("Data Exchange", [180, 16, 128, 4, 4], [])
    assert (found["angles"]["first"], found["angles"]["last"], found["pixel_size_um"]) == (0, 179, None)
    assert "180, from scan.h5::/exchange/data\n" in run("hst-info", scan).stdout


def test_it_lists_every_problem_and_tries_out_options(scan):
    with h5py.File(scan, "a") as file:
        del file["exchange/theta"], file["exchange/data_white"]
    flats, angles = info(scan)["problems"]
    assert "--flats" in flats and "--angles" in angles
    piped = "\n".join(map(str, range(180))).encode()
    assert info(scan, "--input", "transmission", "--angles", "/dev/stdin", input=piped)["problems"] == []


def test_times_of_areadetector_count_flats_and_nanoseconds(scan):
    places = ["/exchange/data_white"] * 4 + ["/exchange/data"] * 180
    seconds, nanoseconds = np.divmod(np.arange(184) * 10**7, 10**9)
    logged = {
        "HDF5FrameLocation": np.array(places, "S"),
        "NDArrayEpicsTSSec": 10**9 + seconds,
        "NDArrayEpicsTSnSec": nanoseconds,
    }
    store(scan, {f"defaults/{name}": values for name, values in logged.items()})
    assert info(scan)["duration_s"] == pytest.approx(1.79, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "times", "duration"),
    [("time_ms", np.arange(9) * 50, 0.4), ("start_time", np.zeros(9), None), ("start_time", -np.arange(9), None)],
)
def test_times_of_nexus_must_run_forward(name, times, duration):
    scan = save_nxtomo(np.full((9, 4, 8), 5000, "u2"), np.arange(9) * 20)
    found = info(store(scan, {f"entry/instrument/detector/{name}": for_all_frames(times)}))
    assert found["duration_s"] == pytest.approx(duration) and found["warnings"] == []


def test_translations_are_named():
    scan = save_nxtomo(np.full((9, 4, 8), 5000, "u2"), np.arange(9) * 20)
    store(scan, {"entry/sample/x_translation": for_all_frames(np.arange(9) % 2 * 0.006)})
    (found,) = info(scan, "--pixel-size", 2)["translations"]
    assert found["name"].endswith("x_translation") and found["span_pixels"] == pytest.approx(3)


def test_what_holds_no_frames_is_refused():
    with h5py.File("empty.h5", "w") as file:
        file["title"] = "nothing"
    assert_refused("hst-info", "empty.h5", saying=["empty.h5", "no images"], status=1)
    assert_refused("hst-info", "absent.h5", saying=["absent.h5"], status=1)


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i2", "u4", "i4", "u8", ">i8"])
def test_statistics_of_integers_are_exact(dtype):
    limits = np.iinfo(dtype)
    values = np.full((3, 5, 7), 5, dtype)
    values[1, 2, 3], values[2, 4, 6] = limits.min + 1, limits.max - 1
    found = statistics(values)
    assert (found["min"], found["max"], found["non_finite"]) == (limits.min + 1, limits.max - 1, 0)
    assert found["mean"] == pytest.approx(sum(map(int, values.flat)) / values.size, rel=1e-12)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_statistics_of_floats_skip_what_is_not_finite(dtype):
    values = np.random.default_rng(1).uniform(1, 2, (5, 700, 1001)).astype(dtype)
    values[0, 0, :2], values[3, 9, 9] = (np.nan, -np.inf), np.inf
    values[-1, -1, -1], values[2, 350, 0] = -np.finfo(dtype).tiny, 9.1
    found = statistics(values, chunks=(2, 300, 400), shuffle=True)
    finite = values[np.isfinite(values)].astype("f8")
    assert (found["min"], found["max"], found["non_finite"]) == (finite.min(), finite.max(), 3)
    assert found["mean"] == pytest.approx(finite.mean(), rel=1e-7)


def test_no_finite_value_is_said_so():
    tifffile.imwrite("nan.tif", np.full((8, 8), np.nan, "f4"))
    found = info("nan.tif", "--stats")
    assert [found[key] for key in ("min", "max", "mean", "non_finite")] == [None, None, None, 64]
    assert "no finite value" in run("hst-info", "nan.tif", "--stats").stdout


def test_a_one_bit_tiff_reads_as_zeros_and_ones():
    tifffile.imwrite("mask.tif", np.arange(7 * 13).reshape(7, 13) % 7 == 0)
    found = info("mask.tif", "--stats")
    assert (found["min"], found["max"], found["mean"]) == (0, 1, pytest.approx(1 / 7))
