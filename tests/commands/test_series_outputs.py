"""How the outputs, the report and the preview hold a time series, shifts and sweeps without scores."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from discs import chords, frames, reported, save, volume_of
from stated import store
from support import MU, read_png, read_record, read_volume, recon
from zarr_reader import read_zarr_level

ANGLES = np.arange(0, 540, 4.0)
SERIES = ("--center", 31.5, "--series", 180, "--pixel-size", 2)
CURVE, SECOND_CURVE = (96, 176, 255), (255, 176, 46)


@pytest.fixture
def growing(own_folder):
    """A disc that is denser in each half turn and each row, with a frame every 0.1 s."""
    density = MU / 4 * (1 + ANGLES // 180)[:, None, None] * np.linspace(1, 2, 5)[:, None]
    scan = save(frames(density * chords(ANGLES, 64, 31.5, (8, -5, 10))[:, None]), ANGLES)
    return store(scan, {"exchange/time_stamp": 1.7e9 + ANGLES / 40})


def pixels_of(colour, picture="preview.png"):
    return np.argwhere((read_png(picture) == colour).all(axis=2))


def test_hdf5_has_a_time_axis(growing):
    series = volume_of(growing, *SERIES, "--preview", "preview.png")
    assert np.allclose(series[:, :, 36, 39] * 2e-4, MU / 4 * np.outer([1, 2, 3], np.linspace(1, 2, 5)), rtol=0.05)
    with h5py.File("out.h5") as file:
        data = file["entry/data"]
        assert list(data.attrs["axes"]) == ["time", "slice", ".", "."] and list(data["slice"]) == [0, 1, 2, 3, 4]
        assert np.allclose(data["angle"], [90, 270, 450], atol=2) and np.allclose(
            data["time"], [2.2, 6.7, 11.2], atol=0.1
        )
        stated = {"angles": list(data["angle"]), "times": list(data["time"])}
    assert reported("series") == read_record("out.h5")["series"] == stated
    assert reported("shape") == read_record("out.h5")["shape"] == [3, 5, 64, 64]
    assert len(pixels_of(CURVE)) > 50
    assert np.array_equal(volume_of(growing, *SERIES, "--parts", 12), series)
    assert volume_of(growing, "--center", 31.5, "--series", 540).shape == (1, 5, 64, 64)


def test_tiffs_have_a_file_or_folder_for_each_volume(growing):
    series = volume_of(growing, *SERIES, "--slices", "1:4")
    assert "out_0000.tif to out_0002.tif" in recon(growing, *SERIES, "--slices", "1:4", "-o", "out.tif").stderr
    assert np.array_equal([tifffile.imread(path) for path in sorted(Path().glob("out*.tif"))], series)
    recon(growing, *SERIES, "--slices", "1:4", "-o", "out/")
    assert np.array_equal([read_volume(f"{path}/") for path in sorted(Path("out").iterdir())], series)
    assert Path("out/volume_0002/slice_00003.tif").exists()


def test_a_pyramid_does_not_mix_volumes(growing):
    recon(growing, *SERIES, "-o", "out.zarr")
    fine, coarse = (read_zarr_level(f"out.zarr/{level}") for level in (0, 1))
    assert np.array_equal(fine, volume_of(growing, *SERIES))
    means = fine[:, [0, 1, 2, 3, 4, 4]].reshape(3, 3, 2, 32, 2, 32, 2).mean(axis=(2, 4, 6), dtype="f8")
    assert np.allclose(coarse, means, atol=1e-4)
    (multiscale,) = json.loads(Path("out.zarr/.zattrs").read_text())["multiscales"]
    assert multiscale["axes"][0] == {"name": "t", "type": "time", "unit": "second"}
    assert multiscale["datasets"][1]["coordinateTransformations"][0]["scale"] == pytest.approx([4.5, 4, 4, 4])


def test_shifts_are_reported_recorded_and_plotted(scan):
    shifts = np.stack([np.linspace(-1, 1, 180), np.full(180, 0.5)], axis=1)
    np.savetxt("shifts.txt", shifts)
    volume_of(scan, "--center", 63.5, "--slices", 8, "--shifts", "shifts.txt", "--preview", "preview.png")
    assert reported("shifts") == read_record("out.h5")["shifts"] == shifts.tolist()
    assert np.corrcoef(pixels_of(CURVE).T)[0, 1] < -0.5 and len(pixels_of(SECOND_CURVE)) > 100
    volume_of(scan, "--center", 63.5, "--slices", 8)
    assert "shifts" not in json.loads(Path("report.json").read_text()) | read_record("out.h5")


@pytest.mark.parametrize(("sweep", "units"), [("cutoff=0.5:1:0.25", None), ("rotate=0:90:45", "degree")])
def test_a_sweep_without_scores(scan, sweep, units):
    assert len(volume_of(scan, "--center", 63.5, "--sweep", sweep, "--preview", "preview.png")) == 3
    with h5py.File("out.h5") as file:
        stated = file["entry/data/sweep"].attrs
        assert (stated["long_name"], stated.get("units")) == (sweep.split("=")[0], units)
    assert not {"scores", "best"} & set(json.loads(Path("report.json").read_text()))
    assert len(pixels_of(CURVE)) == len(pixels_of(SECOND_CURVE)) == 0
