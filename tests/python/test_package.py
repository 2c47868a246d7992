"""Tests of the installed Python package, beside the commands on PATH. The GPU's need CuPy or PyTorch."""

import _thread
import contextlib
import os
import resource
import signal
import subprocess
import threading
import typing
from pathlib import Path

import hst
import numpy as np
import pytest

ANGLES = np.arange(0, 180, 2.0)
PLAIN = {"input": "attenuation", "center": 31.25, "projector": "exact"}
PONI = "Detector: Detector\nPixelSize1: 1e-4\nPixelSize2: 1e-4\nDistance: 0.1\nPoni1: 1e-3\nPoni2: 2e-3\n"


def rod(rows=6):
    """Line integrals of a rod of 0.02 a pixel, at row 36 and column 40 of each slice."""
    shadow = 31.25 + 8 * np.cos(np.radians(ANGLES)) - 4 * np.sin(np.radians(ANGLES))
    path = 2 * np.sqrt(np.maximum(12**2 - (np.arange(65) - shadow[:, None]) ** 2, 0))
    return np.repeat(0.02 * path[:, None], rows, axis=1).astype(np.float32)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def host(array):
    return array.cpu().numpy() if hasattr(array, "cpu") else array.get() if hasattr(array, "get") else array


def test_arrays_and_files_give_what_hst_recon_gives():
    h5py = pytest.importorskip("h5py")
    subprocess.run("hst-phantom -o scan.h5 --size 64 --rows 8 --center 33".split(), check=True)
    subprocess.run("hst-recon scan.h5 -o a.h5 --filter hann --slices 1:7:2 --units pixel".split(), check=True)
    settings = {"filter": "hann", "slices": slice(1, 7, 2), "units": "pixel"}
    report = hst.reconstruct_file(Path("scan.h5"), "b.h5", **settings)
    with h5py.File("scan.h5") as scan, h5py.File("a.h5") as a, h5py.File("b.h5") as b:
        data, theta, flats, darks = (scan["exchange"][name] for name in ("data", "theta", "data_white", "data_dark"))
        volume = hst.reconstruct(data, theta, flats=flats, darks=darks, **settings)
        np.testing.assert_array_equal(volume, a["entry/data/data"])
        np.testing.assert_array_equal(volume, b["entry/data/data"])
    assert report.shape == (3, 64, 64) and report.center == pytest.approx(33, abs=0.25)
    with pytest.raises(hst.Error, match="overwrite"):
        hst.reconstruct_file("scan.h5", "b.h5")
    with pytest.raises(hst.Error, match="missing"):
        hst.reconstruct_file(os.fsdecode(b"missing\xff.h5"))


def test_the_keywords_have_types_from_the_settings_table():
    common, for_files = (typing.get_type_hints(kind) for kind in (hst.Settings, hst.FileSettings))
    assert common["padding"] == typing.Literal["edge", "zero"] | None and common["center_row"] == float | str | None
    assert for_files["resume"] == bool | None and "resume" not in common and "output" not in for_files


def test_live_images_of_a_region_have_its_size():
    live = hst.Live((6, 40), window=4, center=20, input="attenuation", region=((5, 25), (10, 40)))
    assert live.volume_shape() == (6, 20, 30)
    shapes = [live.slices([hst.Cut.across(dimension, 1)]).shape for dimension in range(3)]
    assert shapes == [(1, 20, 30), (1, 6, 30), (1, 6, 20)]


def test_each_library_gets_its_own_arrays_back(convert):
    lines = convert(rod())
    volume = hst.reconstruct(lines, convert(ANGLES), **PLAIN)
    assert type(volume) is type(lines) and volume.__dlpack_device__() == lines.__dlpack_device__()
    assert host(volume)[:, 36, 40] == pytest.approx(0.02, rel=0.02)
    larger = convert(np.zeros((6, 65, 70), np.float32))
    hst.reconstruct(lines, ANGLES, out=larger[:, :, 2:67], **PLAIN)
    np.testing.assert_array_equal(host(larger), np.pad(host(volume), [(0, 0), (0, 0), (2, 3)]))
    assert hst.min_max(volume) == (host(volume).min(), host(volume).max())

    live = hst.Live((6, 65), 90, frame_dtype=lines.dtype, **PLAIN)
    assert live.push(lines[0], 0) + live.push(lines[1:], ANGLES[1:]) == 90
    image = live.slices([hst.Cut.across(2, 40)], out=convert(np.zeros((6, 65), np.float32)))
    np.testing.assert_allclose(host(image), host(volume)[:, :, 40], atol=1e-5)
    np.testing.assert_allclose(live.volume(), host(volume), atol=1e-5)
    assert live.slices([hst.Cut.across(1, 3)]).shape == (1, 6, 65) and live.status == (90, 0, 90, 90, 0)


def test_the_image_kernels(convert):
    frame = np.random.default_rng(1).integers(0, 1000, (20, 30)).astype(np.int16)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(frame, [(1, 1), (2, 2)], "edge"), (3, 5))
    np.testing.assert_array_equal(host(hst.median(convert(frame), (3, 5))), np.median(windows, axis=(2, 3)))

    spots = convert(np.array([[5, 5, 9, 5, 5, 1, 5, 5]], np.int16))
    assert host(hst.median(spots, (1, 3), threshold=2, bright_only=True)).tolist() == [[5, 5, 5, 5, 5, 1, 5, 5]]

    assert hst.min_max(convert(frame - 500)) == (frame.min() - 500, frame.max() - 500)

    Path("setup.poni").write_text(PONI + "Rot1: 0\nRot2: 0\nRot3: 0\n")
    mask = frame > 900
    integration = hst.Integration(
        "setup.poni",
        (20, 30),
        bins=4,
        unit="r_mm",
        radial_range=(0, 1),
        mask=mask,
        flat=np.full((20, 30), 2),
        solid_angle=False,
    )
    patterns = integration.integrate(convert(np.where(mask, 999.0, [[[14.0]], [[6.0]]])))
    np.testing.assert_allclose(host(patterns.intensity), [[7] * 4, [3] * 4], rtol=1e-5)
    np.testing.assert_allclose(integration.radial, [0.125, 0.375, 0.625, 0.875])
    assert tuple(integration.integrate(convert(frame)).errors.shape) == (4,)


def test_integration_by_ones_own_table(convert):
    random = np.random.default_rng(2)
    frames = random.uniform(1, 9, (3, 20, 30)).astype(np.float32)
    indices, shares = random.integers(0, 600, (7, 40)), random.uniform(0.1, 1, (7, 40))
    patterns = hst.Integration.from_table(convert(indices), convert(shares), (20, 30)).integrate(convert(frames))
    sums = (frames.reshape(3, -1)[:, indices] * shares).sum(axis=2)
    np.testing.assert_allclose(host(patterns.sums), sums, rtol=1e-6)
    np.testing.assert_allclose(host(patterns.intensity), sums / shares.sum(axis=1), rtol=1e-6)

    for wrong, words in (indices + 2**32, "too large"), (indices + 600, "outside a frame"), (shares, "integers"):
        with pytest.raises(hst.UsageError, match=words):
            hst.Integration.from_table(wrong, shares, (20, 30))
    with pytest.raises(hst.UsageError, match="coefficients: the shape"):
        hst.Integration.from_table(indices, shares.T, (20, 30))


def test_any_numpy_layout_gives_the_same():
    lines = rod() * np.arange(1, 7, dtype=np.float32)[:, None]
    wanted = hst.reconstruct(lines, ANGLES, **PLAIN)
    frozen = lines.copy()
    frozen.flags.writeable = False
    sinograms = np.ascontiguousarray(lines.swapaxes(0, 1)).swapaxes(0, 1)
    for same in (frozen, sinograms, lines.astype(">f4"), np.asfortranarray(lines), lines[:, ::-1].copy()[:, ::-1]):
        np.testing.assert_array_equal(hst.reconstruct(same, list(ANGLES), **PLAIN), wanted)
    part = hst.reconstruct(
        lines, ANGLES, slices=2, region=(slice(30, 40), np.array([35, 50])), dtype=np.float16, **PLAIN
    )
    assert part.dtype == np.float16
    np.testing.assert_allclose(part, wanted[2:3, 30:40, 35:50], atol=1e-4)


def test_a_half_acquisition_gets_its_wider_volume():
    angles = np.arange(0, 360, 1.0)
    shadow = 20 + 14 * np.cos(np.radians(angles))
    lines = 0.04 * np.sqrt(np.maximum(18**2 - (np.arange(80) - shadow[:, None, None]) ** 2, 0))
    volume = hst.reconstruct(np.repeat(lines, 4, axis=1), angles, input="attenuation")
    assert volume.shape[1] in (118, 119) and volume[2, 59, 73] == pytest.approx(0.02, rel=0.03)


def test_errors_name_the_cause_and_leave_the_engine_usable(capfd):
    engine, lines = hst.Engine(**PLAIN), rod()
    for call, words in [
        (lambda: engine.configure(centre=3), "no setting named 'centre'"),
        (lambda: engine.configure(bin=1.5), "bin"),
        (lambda: engine.reconstruct(lines[0], ANGLES), "projections: expected 3 dimensions"),
        (lambda: engine.reconstruct(None, ANGLES), "projections: expected an array"),
        (lambda: engine.reconstruct(lines + 0j, ANGLES), "complex64"),
        (lambda: engine.reconstruct(lines, ANGLES[1:]), "89 were given for 90"),
        (lambda: engine.reconstruct(lines, ANGLES, out=np.empty((6, 65, 65))), "holds float64"),
        (lambda: engine.reconstruct(lines, ANGLES, out=np.empty((6, 65, 130), "f4")[..., ::2]), "contiguous"),
        (lambda: engine.reconstruct(lines, ANGLES, progress=lambda *_: engine.min_max(lines)), "busy"),
        (lambda: engine.min_max(lines[:0]), "holds nothing"),
        (lambda: hst.Live(lines.shape, 90, center=3), "rows and columns"),
        (lambda: hst.Live((6, 65), 90, center=3).slices(hst.Cut.across(0, 1)), "a list of one Cut"),
        (lambda: engine.median(lines, 4), "odd"),
        (lambda: engine.median(lines, out=lines), "overlaps"),
        (lambda: hst.Live((6, 65), 90, center=3).push(lines[0].astype("u2"), 0), "push flats"),
    ]:
        with pytest.raises(hst.UsageError, match=words):
            call()
    with pytest.raises(ZeroDivisionError):
        engine.reconstruct(lines, ANGLES, progress=lambda *_: 1 / 0)
    lines[3, 0, 0] = np.nan
    with pytest.warns(hst.DataWarning, match="1 projection value") as caught:
        assert engine.reconstruct(lines, ANGLES)[3, 36, 40] == pytest.approx(0.02, rel=0.02)
    assert caught[0].filename == __file__ and capfd.readouterr() == ("", "")


def test_another_thread_runs_meanwhile_and_can_interrupt():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with Ctrl-C ignored.
    engine, started = hst.Engine(input="attenuation", center=500, device="cpu", threads=1), threading.Event()
    interrupter = threading.Thread(target=lambda: (started.wait(), _thread.interrupt_main()))
    interrupter.start()
    seen = []
    with pytest.raises(KeyboardInterrupt):
        lines, angles = np.zeros((1000, 64, 1000), np.uint8), np.linspace(0, 180, 1000)
        engine.reconstruct(lines, angles, progress=lambda done, total: (seen.append(done < total), started.set()))
    interrupter.join()
    assert seen and all(seen)


def test_a_thousand_engines_leak_nothing():
    def in_use():
        on_gpu = 0
        if hst.Engine().device != "cpu":
            with contextlib.suppress(ImportError):
                import cupy

                on_gpu = -cupy.cuda.runtime.memGetInfo()[0]
        return np.array([int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize(), on_gpu])

    lines = rod(1)[::3]
    for cycle in range(1100):
        if cycle == 100:
            before = in_use()
        hst.reconstruct(lines, ANGLES[::3], input="attenuation", center=31.25, threads=1)
        if cycle % 10 == 0:
            hst.Live((1, 65), 30, frame_dtype="float32", threads=1, **PLAIN).push(lines, ANGLES[::3])
    grown = in_use() - before
    assert (grown < 2 * 2**20).all(), grown


def test_work_comes_after_that_on_the_callers_stream(cupy):
    lines, wanted = cupy.zeros(rod().shape, "float32"), hst.reconstruct(rod(), ANGLES, **PLAIN)
    source, stream = cupy.asarray(rod()), cupy.cuda.Stream(non_blocking=True)
    dawdle = cupy.RawKernel(
        'extern "C" __global__ void k() { for (int i = 0; i < 200; ++i) __nanosleep(1000000); }', "k"
    )
    for given in (stream, None):
        engine = hst.Engine(stream=given, **PLAIN)
        engine.reconstruct(lines, ANGLES)
        lines.fill(0)
        cupy.cuda.Device().synchronize()
        with stream:
            dawdle((1,), (1,), ())
            lines[...] = source
            np.testing.assert_array_equal(engine.reconstruct(lines, ANGLES).get(), wanted)


def test_a_full_gpu_is_an_error_that_passes(cupy):
    engine, lines = hst.Engine(**PLAIN), rod(2000)
    with pytest.raises(hst.UsageError, match="the memory is on cuda:0, but the engine works on cpu"):
        hst.reconstruct(cupy.asarray(lines), ANGLES, device="cpu", **PLAIN)
    hoard = []
    for size in (2**33, 2**29, 2**25, 2**21):
        with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError):
            while True:
                hoard.append(cupy.cuda.Memory(size))
    with pytest.raises(hst.Error, match="memory"):
        engine.median(lines)
    with pytest.raises(hst.Error, match="memory"):
        engine.reconstruct(np.zeros((90, 4, 4000), "f4"), ANGLES)
    hoard.clear()
    assert engine.reconstruct(lines, ANGLES)[1999, 36, 40] == pytest.approx(0.02, rel=0.02)
