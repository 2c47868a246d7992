"""Scans and volumes in files, and the short cuts for work by hand."""

import re
import subprocess

import h5py
import hst
import numpy as np
import pytest

ANGLES = np.arange(0, 180, 1.0)
MU, CENTER = 0.02, 33.25
pytestmark = pytest.mark.filterwarnings("error::hst.DataWarning")


def lines(rows=6):
    """Of a rod at row 36 and column 40 of each slice, whose attenuation grows by a tenth with each row."""
    shadow = CENTER + 8 * np.cos(np.radians(ANGLES)) - 4 * np.sin(np.radians(ANGLES))
    path = 2 * np.sqrt(np.maximum(12**2 - (np.arange(65) - shadow[:, None]) ** 2, 0))
    return MU * path[:, None] * (1 + 0.1 * np.arange(rows))[:, None]


COUNTS = np.rint(100 + 50000 * np.exp(-lines())).astype("u2")


def assert_rod(volume, first_row=0):
    means = volume[..., 32:41, 36:45].mean((-2, -1))
    np.testing.assert_allclose(means, MU * (1 + 0.1 * (first_row + np.arange(means.size))), rtol=0.01)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with h5py.File("scan.h5", "w") as file:
        file.create_dataset("exchange/data", data=COUNTS, chunks=(7, 4, 65), compression="gzip")
        file["exchange/theta"] = ANGLES
        file["exchange/data_white"] = np.full((3, 6, 65), 50100, "u2")
        file["exchange/data_dark"] = np.full((2, 6, 65), 100, "u2")
    return tmp_path / "scan.h5"


def test_a_scan_is_indexed_as_numpy_would(path):
    scan, random = hst.open_scan(path), np.random.default_rng(1)
    assert scan.shape == COUNTS.shape and scan.projections.dtype == COUNTS.dtype and scan.energy is None
    assert np.array_equal(scan.angles, ANGLES) and np.array_equal(scan.projections, COUNTS)
    assert (scan.flats[2] == 50100).all() and np.array_equal(scan.darks, np.full((2, 6, 65), 100))

    def index(size):
        start, stop, step = *random.integers(-size - 2, size + 2, 2), random.choice([-3, -1, 1, 2])
        kinds = int(random.integers(-size, size)), slice(start, stop, step), list(random.integers(-size, size, 3))
        return kinds[random.integers(3)]

    keys = [tuple(index(size) for size in COUNTS.shape[: random.integers(1, 4)]) for _ in range(300)]
    for key in [*keys, np.s_[..., 5], np.s_[3, ..., 1], ANGLES > 170]:
        np.testing.assert_array_equal(scan.projections[key], COUNTS[key], strict=True)
    for key in 180, np.s_[0, 6], np.s_[0, 0, 0, 0], None:
        with pytest.raises(IndexError):
            scan.projections[key]


def test_a_scan_gives_its_centre_its_lines_and_the_volume_of_hst_recon(path):
    scan = hst.open_scan(path)
    assert hst.find_center(scan) == pytest.approx(CENTER, abs=0.15)
    assert hst.find_center(COUNTS, ANGLES, flats=50100, darks=100) == hst.find_center(scan)
    np.testing.assert_allclose(hst.clean(scan, slices=slice(1, 3)), lines()[:, 1:3], atol=1e-4)
    subprocess.run("hst-recon scan.h5 -o v.h5 --filter hann".split(), check=True)
    with h5py.File("v.h5") as file:
        np.testing.assert_array_equal(hst.reconstruct(scan, filter="hann"), file["entry/data/data"])
    with pytest.raises(hst.UsageError, match="flats: a scan has its own"):
        hst.reconstruct(scan, flats=1)
    with pytest.raises(hst.UsageError, match="angles: arrays need them"):
        hst.reconstruct(COUNTS)


def test_what_a_scan_is_opened_with_holds_for_its_calls_alone(path):
    scan, engine = hst.open_scan(path, pixel_size=100), hst.Engine(center=CENTER)
    assert scan.pixel_size == 100
    assert_rod(engine.reconstruct(scan) * 0.01)
    assert_rod(hst.reconstruct(scan, pixel_size=200) * 0.02)
    assert engine.clean(scan).shape == COUNTS.shape and engine.find_center(scan) != CENTER
    assert_rod(engine.reconstruct(hst.open_scan(path)))
    assert engine.report.center == CENTER


def test_one_sinogram_gives_one_slice():
    sinogram = COUNTS[:, 2]
    for flats in 50100, np.full(65, 50100), np.full((3, 65), 50100):
        image = hst.reconstruct(sinogram, ANGLES, flats=flats, darks=100)
        assert image.shape == (65, 65)
        assert_rod(image, 2)
    out = np.empty(sinogram.shape, "f4")
    assert hst.clean(sinogram, ANGLES, flats=50100, darks=100, out=out) is out
    np.testing.assert_allclose(out, lines()[:, 2], atol=1e-4)


@pytest.mark.parametrize("form", ["list", "array", "dict"])
def test_series_of_flats_follow_a_fading_beam(form):
    def beam(position):
        return 1000 * (1 - position / 600) + np.zeros((1, 6, 65))

    counts = beam(np.arange(180)[:, None, None]) * np.exp(-lines())
    places = (30, 0, 180) if form == "dict" else (0, 90, 180)
    series = [beam(before - 0.5).repeat(2, 0) for before in places]
    flats = {"list": series, "array": np.array(series), "dict": dict(zip(places, series, strict=True))}[form]
    np.testing.assert_allclose(hst.clean(counts, ANGLES, flats=flats, normalize="none"), lines(), atol=1e-4)
    with pytest.raises(hst.UsageError, match="after 181 of 180"):
        hst.clean(counts, ANGLES, flats={181: series[0]})


@pytest.mark.parametrize("name", ["v.h5", "v.tif", "v/", "v.zarr"])
def test_volumes_open_with_their_values(path, name):
    expected = hst.reconstruct(hst.open_scan(path), pixel_size=1e4)
    report = hst.reconstruct_file(path, name, pixel_size=1e4, compress=1e-4)
    volume = hst.open_volume(name)
    assert (volume.shape, volume.units, volume.voxel_size) == ((6, 65, 65), "1/cm", 1e4) and report.tolerance == 1e-4
    np.testing.assert_allclose(volume[1::2, 30:, 7], expected[1::2, 30:, 7], atol=1.001e-4, rtol=0)
    hst.reconstruct_file(path, name, dtype="uint16", range=(-0.05, 0.05), overwrite=True)
    volume = hst.open_volume(name)
    assert volume.stored[0].dtype == np.uint16
    np.testing.assert_allclose(volume, expected, atol=1e-6, rtol=0)


def test_a_series_opens_with_its_time_axis_and_other_files_do_not(path):
    with h5py.File(path, "r+") as file:
        del file["exchange/data"], file["exchange/theta"]
        file["exchange/data"] = np.concatenate([COUNTS, COUNTS[..., ::-1]])
        file["exchange/theta"] = np.arange(360.0)
    expected = hst.reconstruct(hst.open_scan(path), series=180, center=32)
    hst.reconstruct_file(path, "v.h5", series=180, center=32)
    assert expected.shape == (2, 6, 65, 65)
    np.testing.assert_array_equal(hst.open_volume("v.h5")[::-1, [4, 1], 40], expected[::-1, [4, 1], 40])
    for name, words in (path, "no volume of hst's"), ("none.h5", "does not exist"):
        with pytest.raises(hst.Error, match=words):
            hst.open_volume(name)


def test_a_sweep_has_scores_and_a_run_a_bar(path, capsys):
    engine = hst.Engine(sweep=("center", 30.25, 36.25, 1))
    assert engine.reconstruct(hst.open_scan(path), progress=True).shape == (7, 65, 65)
    assert list(engine.report.sweep) == list(np.arange(30.25, 37)) and len(engine.report.scores) == 7
    assert engine.report.best == CENTER
    assert re.search(r"\r\[#{30}\] 7 of 7, [0-9.]+ s\n$", capsys.readouterr().err)


def test_messages_name_keywords_and_leave_the_names_of_files(path):
    hst.reconstruct_file(path, "--bin.h5")
    for call, words in [
        (lambda: hst.reconstruct_file(path, "--bin.h5"), r"^--bin\.h5 .* overwrite=True"),
        (lambda: hst.reconstruct(COUNTS, ANGLES, flats=5e4, slices=slice(9, 12)), 'slices="9:12"'),
        (lambda: hst.reconstruct(COUNTS, ANGLES, flats=5e4, stripe_snr="x"), "^stripe_snr"),
        (lambda: hst.reconstruct(COUNTS, ANGLES, flats=5e4, paganin=100), "pixel_size"),
        (lambda: hst.Engine(centre=3), r"help\(hst.FileSettings\)"),
    ]:
        with pytest.raises(hst.Error, match=words) as caught:
            call()
        assert " --" not in str(caught.value)
