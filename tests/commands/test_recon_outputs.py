"""What hst-recon writes: the formats, what they record, previews and reports."""

import itertools
import json
import os
import shutil
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from support import (
    CENTER,
    MU,
    OUTPUTS,
    assert_refused,
    assert_shows_disc,
    disc_and_air,
    read_png,
    read_record,
    read_volume,
    recon,
    write_scan,
)
from zarr_reader import read_zarr_level

RISING = MU * (0.7 + 0.02 * np.arange(17))


def test_default_name_and_summary(scan):
    os.mkdir("raw")
    shutil.move(scan, "raw/my.scan.h5")
    done = recon("raw/my.scan.h5", *CENTER, "--quiet")
    assert done.stdout.startswith("my.scan_rec.h5: 16 x 128 x 128 float32") and done.stdout.count("\n") == 1
    assert done.stderr == ""
    assert sorted(os.listdir()) == ["my.scan_rec.h5", "raw"]
    assert_shows_disc(read_volume("my.scan_rec.h5"))


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint16", "uint8"])
def test_formats_hold_one_volume_under_any_name_and_after_a_move(dtype):
    scan = write_scan("scan.h5", RISING)
    os.mkdir("here")
    prefix = '100%b {} "断层" \\ '
    for name, options in OUTPUTS.items():
        recon(scan, *CENTER, "-o", f"here/{prefix}{name}", "--dtype", dtype, *options)
    os.rename("here", "there")
    first, *others = (read_volume(f"there/{prefix}{name}") for name in OUTPUTS)
    assert first.dtype == dtype and all(other.dtype == dtype and np.array_equal(other, first) for other in others)
    for name in OUTPUTS:
        record = read_record(f"there/{prefix}{name}")
        assert (record["format_version"], record["settings"]["output"]) == (1, f"here/{prefix}{name}")
        assert_shows_disc(first * record.get("scaling_factor", 1) + record.get("offset", 0), RISING)


def test_name_that_is_not_utf8(scan):
    name = os.fsdecode(b"caf\xe9")
    for _ in range(2):
        recon(scan, *CENTER, "-o", name + ".h5", "--parts", 2, "--report", name + ".json", "--resume")
    assert_shows_disc(read_volume(name + ".h5"))
    assert json.loads(Path(name + ".json").read_text())["output"] == "caf\ufffd.h5"


def test_chosen_slices_keep_their_numbers_and_the_voxel_size():
    scan, size_um = write_scan("scan.h5", RISING), 2.5
    for name in "out.h5", "out.tif", "out/", "out.zarr":
        recon(scan, *CENTER, "-o", name, "--slices", "3:12:4", "--pixel-size", size_um)
        assert_shows_disc(read_volume(name) * size_um * 1e-4, RISING[3:12:4])
    assert sorted(os.listdir("out")) == ["slice_00003.tif", "slice_00007.tif", "slice_00011.tif"]
    with h5py.File("out.h5") as file:
        plot = file[file.attrs["default"]][file["entry"].attrs["default"]]
        assert list(plot[plot.attrs["axes"][0]]) == [3, 7, 11]
        signal = plot[plot.attrs["signal"]]
        assert (signal.attrs["units"], list(signal.attrs["element_size_um"])) == ("1/cm", [10, 2.5, 2.5])
    with tifffile.TiffFile("out.tif") as file:
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["unit"]) == (10, "micron")
        assert np.divide(*file.pages[0].tags["XResolution"].value) == pytest.approx(1 / size_um)
    (multiscale,) = json.loads(Path("out.zarr/.zattrs").read_text())["multiscales"]
    assert [level["coordinateTransformations"] for level in multiscale["datasets"]] == [
        [{"type": "scale", "scale": [10, 2.5, 2.5]}, {"type": "translation", "translation": [7.5, 0, 0]}],
        [{"type": "scale", "scale": [10, 5, 5]}, {"type": "translation", "translation": [7.5, 1.25, 1.25]}],
    ]


@pytest.mark.parametrize("dtype, tolerance", [("float32", 1e-8), ("uint16", 0.5)])
def test_each_zarr_level_is_the_mean_of_the_one_before(dtype, tolerance):
    recon(write_scan("scan.h5", np.resize(RISING, 35), 301, 60), "--center", 150, "-o", "out.zarr", "--dtype", dtype)
    levels = [read_zarr_level(f"out.zarr/{number}").astype("f8") for number in range(3)]
    assert [level.shape for level in levels] == [(35, 301, 301), (18, 151, 151), (9, 76, 76)]
    for fine, coarse in itertools.pairwise(levels):
        padded = np.pad(fine, [(0, size % 2) for size in fine.shape], constant_values=np.nan)
        means = np.nanmean(padded.reshape([n for size in coarse.shape for n in (size, 2)]), axis=(1, 3, 5))
        assert abs(coarse - means).max() <= tolerance


def test_lost_part_reads_as_nan(scan):
    recon(scan, *CENTER, "-o", "out.h5", "--parts", 4)
    sorted(Path("out_parts").iterdir())[1].unlink()
    assert list(np.flatnonzero(np.isnan(read_volume("out.h5")).all(axis=(1, 2)))) == [1, 5, 9, 13]


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_integers_share_one_scale_and_saturate(dtype):
    mu = [0, MU / 2] + [MU] * 14
    scan, top, (disc, air) = write_scan("scan.h5", mu), np.iinfo(dtype).max, disc_and_air(128)
    recon(scan, *CENTER, "-o", "auto.h5", "--dtype", dtype)
    with h5py.File("auto.h5") as file:
        data = file["entry/data/data"]
        assert_shows_disc(data[()] * data.attrs["scaling_factor"] + data.attrs["offset"], mu)
        assert np.ptp(np.median(data[()][:, air], axis=1)) <= 0.01 * top

    recon(scan, *CENTER, "-o", "narrow.tif", "--dtype", dtype, "--range", f"0:{MU / 2}")
    stored = read_volume("narrow.tif")
    assert (stored[2:, disc] == top).all() and stored[:, air].max() < top / 4
    with tifffile.TiffFile("narrow.tif") as file:
        assert (file.imagej_metadata["c0"], file.imagej_metadata["c1"]) == pytest.approx((0, MU / 2 / top))


def test_stored_settings_repeat_the_run(scan):
    recon(scan, "-o", "first.h5", "--filter", "hann", "--slices", "2:9:3", "--dtype", "uint16", "--overwrite")
    with h5py.File("first.h5") as file:
        text = file["entry/process/settings/data"][()].decode()
        assert recon("--version").stdout.split() == ["hst-recon", file["entry/process/version"][()].decode()]
    assert tomllib.loads(text)["center"] == pytest.approx(63.5, abs=0.25)
    Path("again.toml").write_text(text)
    assert_refused("hst-recon", scan, "--config", "again.toml", saying=["first.h5", "--overwrite"])
    recon(scan, "--config", "again.toml", "-o", "second.h5")
    assert np.array_equal(read_volume("second.h5"), read_volume("first.h5"))


@pytest.mark.parametrize("name", ["out/", "out.zarr"])
def test_overwrite_spares_other_files_in_the_folder(scan, name):
    recon(scan, *CENTER, "-o", name, "--preview", Path(name, "look.png"))
    Path(name, "notes.txt").write_text("mine")
    recon(scan, *CENTER, "-o", name, "--slices", "4:6", "--overwrite")
    assert read_volume(name).shape == (2, 128, 128)
    assert Path(name, "notes.txt").read_text() == "mine" and Path(name, "look.png").exists()
    assert sorted(os.listdir()) == [name.rstrip("/"), scan]


@pytest.mark.parametrize("name, foreign", [("out/", "slice_00099.tif"), ("out.zarr", ".zgroup")])
def test_overwrite_refuses_a_volume_that_hst_did_not_write(scan, name, foreign):
    os.mkdir(name)
    Path(name, foreign).write_text("mine")
    assert_refused("hst-recon", scan, *CENTER, "-o", name, "--overwrite", saying=["hst did not write"])


def test_overwrite_removes_the_parts_of_that_master_alone(scan):
    recon(scan, *CENTER, "-o", "out.h5", "--parts", 2)
    os.rename("out.h5", "renamed.h5")
    recon(scan, *CENTER, "-o", "out.h5", "--parts", 3)
    shutil.copy("out.h5", "copy.h5")
    recon(scan, *CENTER, "-o", "copy.h5", "--overwrite")
    assert_shows_disc(read_volume("out.h5"))
    recon(scan, *CENTER, "-o", "out.h5", "--overwrite")
    assert len(os.listdir("out_parts")) == 2
    assert_shows_disc(read_volume("renamed.h5"))


def test_output_through_a_link_and_into_an_empty_or_the_current_folder(scan):
    os.mkdir("disk", 0o750)
    os.symlink("disk", "link")
    recon(scan, *CENTER, "-o", "link/")
    assert Path("link").is_symlink() and Path("disk").stat().st_mode & 0o777 == 0o750
    assert_shows_disc(read_volume("disk/"))
    recon(scan, *CENTER, "-o", "./", "--overwrite")
    assert_shows_disc(read_volume("./"))
    assert Path(scan).exists()


def test_report():
    with h5py.File(write_scan("scan.h5"), "a") as file:
        del file["exchange/data_dark"]
    done = recon("scan.h5", *CENTER, "--slices", "2:5", "--report", "report.json")
    report = json.loads(Path("report.json").read_text())
    expected = {"center": 63.5, "tilt": 0, "roll": 0, "units": "1/pixel", "shape": [3, 128, 128]}
    assert {key: report[key] for key in expected} == expected
    assert report["device"] in done.stdout and report["projector"] in done.stdout and report["seconds"]["total"] > 0
    assert len(report["warnings"]) == 1 and "dark" in report["warnings"][0]
    assert f"warning: {report['warnings'][0]}\n" in done.stderr


def grey_levels(picture):
    """-1 where the picture has a colour, as its paper and its text have."""
    return np.where((picture == picture[..., :1]).all(axis=2), picture[..., 0].astype(int), -1)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
def test_preview_shows_the_middle_slice_upright(scan, dtype):
    recon(scan, *CENTER, "--dtype", dtype, "--preview", "look.png")
    grey = grey_levels(read_png("look.png"))
    top, left = np.argwhere(grey >= 0)[0]
    shown, (disc, air) = grey[top : top + 640 : 5, left : left + 640 : 5], disc_and_air(128)
    assert shown[disc].min() > 220 and 0 <= shown[air].min() and shown[air].max() < 100


def test_preview_has_a_scale_bar(scan):
    recon(scan, *CENTER, "--pixel-size", 3, "--preview", "look.png")
    is_lit = read_png("look.png")[-20:, :, 0] > 128
    # A voxel is 5 pixels, so the bar is 50 um long. It is the last thing on its line.
    runs = [len(bytes(line).rstrip(b"\0").split(b"\0")[-1]) for line in is_lit]
    assert max(runs) == round(5 * 50 / 3)


def test_sweep_has_its_values_scores_and_sheet(scan):
    done = recon(scan, "--sweep", "center=60.5:66.5:1", "-o", "out.h5", "--preview", "a.png", "--report", "a.json")
    report = json.loads(Path("a.json").read_text())
    with h5py.File("out.h5") as file:
        assert list(file["entry/data/sweep"]) == report["sweep"] == list(60.5 + np.arange(7))
    assert report["best"] == 63.5 and len(report["scores"]) == 7 and "best center 63.5" in done.stdout
    # The sheet is three slices wide, so the fourth starts the second row.
    picture = read_png("a.png")
    rows, columns = np.nonzero((picture[: 3 * len(picture) // 4] == (255, 176, 46)).all(axis=2))
    assert columns.max() < picture.shape[1] / 3 + 16 and rows.min() > 512
