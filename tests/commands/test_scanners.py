"""The folders of laboratory scanners, as hst-info finds them."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scanner_folders import WHITE, WRITERS, write_frames, write_ini
from stated import survey, told
from support import assert_refused, run

ANGLES = np.arange(0, 360, 15.0)
# Air, and a band whose value is 1000 plus the frame's place in the scan.
FRAMES = np.full((25, 12, 40), WHITE, "u2")
FRAMES[:, :, 14:28] = 1000 + np.arange(25)[:, None, None]
SECTIONS = {"nikon": "XTekCT", "skyscan": "Acquisition", "phoenix": "Geometry"}
every_scanner = pytest.mark.parametrize("kind", WRITERS)


def write(kind, keys=None, section=None, frames=FRAMES[:24], folder="scan", name="rod"):
    """The source is 20 mm from the axis and 80 mm from pixels of 0.4 mm, which are so 100 um at the sample."""
    return WRITERS[kind](folder, frames, ANGLES, 20, 80, 0.4, name, {section or SECTIONS[kind]: keys or {}})


def frame_files(found):
    return [name for name in found["files"] if name.lower().endswith(".tif")]


def assert_is_the_scan(*arguments):
    found = survey(*arguments, "--stats")
    assert found["warnings"] + found["problems"] == []
    assert [found[key] for key in ("projections", "rows", "columns", "flats", "darks")] == [24, 12, 40, 1, 0]
    assert [found[key] for key in ("source_distance_m", "distance_m", "pixel_size_um")] == pytest.approx(
        [0.02, 0.06, 100]
    )
    assert (found["angles"]["first"], found["angles"]["last"]) == pytest.approx((0, 345))
    assert [tifffile.imread(name).min() for name in frame_files(found)] == list(range(1000, 1024))
    assert (found["min"], found["mean"]) == (1000, pytest.approx(FRAMES[:24].mean()))
    return found


@every_scanner
@pytest.mark.parametrize("name", ["rod", "a rod_1", "7", "st\u00e4b [2]"])
def test_a_scan_is_named_by_its_file_or_its_folder(kind, name, monkeypatch):
    file = write(kind, name=name)
    found = assert_is_the_scan(file)
    assert file in found["files"] and found["scanner_file"] == file and str(WHITE) in found["found_in"]["flats"]
    assert (found["likely_reversed"], found["center_row"], found["pitch"]) == (kind == "nikon", None, None)
    assert assert_is_the_scan("scan")["files"] == found["files"]
    assert "source       0.02 m" in run("hst-info", "scan/").stdout
    monkeypatch.chdir("scan")
    assert_is_the_scan(Path(file).name)


@every_scanner
@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("\r\n", "\n").strip().encode(),
        lambda text: text.upper().replace("=", " =  ").encode("utf-8-sig"),
        lambda text: text.replace("(um)", "(\xb5m)").replace(".", ",").encode("utf-16"),
        lambda text: ("[General]\r\nName=v|tome|x \xb5CT\r\nComment=\r\n\r\n" + text).encode("latin-1"),
        lambda text: (text + "[CalibValue]\nNumberImages=18\nProjections=3\nFilename Prefix=x\n").encode(),
    ],
)
def test_spellings_and_encodings(kind, respell):
    file = Path(write(kind))
    file.write_bytes(respell(file.read_bytes().decode()))
    assert_is_the_scan(file)


@every_scanner
def test_other_files_in_the_folder_are_left_alone(kind):
    file = write(kind, frames=FRAMES)  # The last one closes the turn.
    other = np.zeros((30, 5, 5), "u1")
    for template in "rod_rec{:08}", "rod~01{:08}", "rod1{:05}", "rod_1_{:04}", "rod_Rec/rod_{:04}", "rod_bright_{}":
        write_frames(f"scan/{template}.tif", other, 0)
    for name in "rod_arc", "rod", "rod_1", "rod_Dark_1000":
        tifffile.imwrite(f"scan/{name}.tif", other[0])
    Path("scan/copy.log").write_bytes(bytes(range(256)))
    assert_is_the_scan(file)
    assert_is_the_scan("scan")


def test_an_unrelated_log_changes_nothing():
    write_frames("scan/rod_{:04}.tif", FRAMES[:24], 0)
    Path("scan/rod.log").write_text("[Acquisition]\nstarted=12:00\n")
    found = survey("scan", "--angles", "0:180", "--input", "transmission")
    assert (found["layout"], found["source_distance_m"], found["warnings"]) == ("TIFF folder", None, [])
    assert_refused("hst-info", "scan/rod.log", saying=["rod.log", "scanner"])


@every_scanner
def test_several_scans_are_named(kind):
    files = [write(kind, name=name) for name in ("rod", "rod2")]
    assert_refused("hst-recon", "scan", saying=["2 scans", *files])
    for file in files:
        assert_is_the_scan(file)


@every_scanner
def test_frames_without_their_file_are_not_silently_parallel(kind):
    file = write(kind, folder="day/scan")
    options = "--angles", "0:360", "--input", "transmission"
    for name in "day/scan/*.tif", "day":
        assert file in told(name, *options)
        assert told(name, *options, "--source-distance", 0.02) == ""


@pytest.mark.parametrize("name", ["raw frames", ".\\raw frames\\", "D:\\CT\\rod\\raw frames"])
def test_nikon_frames_in_a_folder_of_their_own(name):
    write_frames("scan/raw frames/view-{:06}.tif", FRAMES[:24], 1)
    keys = {"InputFolderName": name, "InputName": "view", "InputSeparator": "-", "InputDigits": 6}
    file = write("nikon", keys, frames=FRAMES[:0])
    shutil.copy(file, "scan/rod_recon.xtekct")
    assert assert_is_the_scan("scan")["scanner_file"] == file
    assert "rod.xtekct" in told("scan/raw frames")


def test_the_log_of_a_reconstruction_finds_the_frames():
    file = write("skyscan", {"Filename Prefix": "rod_rec"}, "File name convention")
    for folder in "scan", "scan/rod_Rec":
        write_frames(folder + "/rod_rec{:08}.tif", FRAMES[:24, :, :12], 0)
        assert_is_the_scan(shutil.copy(file, folder + "/rod_rec.log"))
    assert assert_is_the_scan("scan")["scanner_file"] == file


@every_scanner
def test_renamed_frames_are_taken_with_a_warning_and_absent_ones_named(kind):
    file = write(kind, frames=FRAMES[:0])
    assert_refused("hst-recon", "scan", saying=[file, "scan/rod", "not found"])
    write_frames("scan/p{}.tif", FRAMES[:24], 1)
    found = survey(file)
    assert frame_files(found) == [f"scan/p{number}.tif" for number in range(1, 25)]
    assert found["problems"] == [] and "scan/p#.tif" in found["warnings"][0]


@every_scanner
@pytest.mark.parametrize("lost", [[0], [7, 8], [21, 22, 23]])
def test_missing_frames_are_counted(kind, lost):
    file = write(kind)
    for place in lost:
        Path(frame_files(survey(write(kind, folder="whole")))[place].replace("whole", "scan")).unlink()
    assert_refused("hst-recon", file, saying=[f"lacks {len(lost)} of its 24", "--skip-missing"])
    kept, found = np.delete(ANGLES, lost), survey(file, "--skip-missing")
    assert [found["angles"][key] for key in ("count", "first", "last")] == pytest.approx([len(kept), *kept[[0, -1]]])


def test_more_frames_than_stated_are_named():
    assert "Projections=20, so the last 4" in told(write("nikon", {"Projections": 20}))
    assert_is_the_scan(write("nikon", {"Projections": None, "InitialAngle": None, "Units": None, "Name": None}))


MENDS = {"--source-distance": 0.02, "--pixel-size": 100, "--angles": "0:360", "--flats": WHITE}


@pytest.mark.parametrize("value", [None, 0, "n/a", "1e99"])
@pytest.mark.parametrize(
    ("kind", "section", "key", "flag"),
    [
        ("nikon", None, "SrcToObject", "--source-distance"),
        ("nikon", None, "SrcToDetector", "--pixel-size"),
        ("nikon", None, "DetectorPixelSizeX", "--pixel-size"),
        ("nikon", None, "AngularStep", "--angles"),
        ("nikon", None, "WhiteLevel", "--flats"),
        ("skyscan", None, "Object to Source (mm)", "--source-distance"),
        ("skyscan", None, "Image Pixel Size (um)", "--pixel-size"),
        ("skyscan", None, "Rotation Step (deg)", "--angles"),
        ("phoenix", None, "FOD", "--source-distance"),
        ("phoenix", None, "VoxelSizeX", "--pixel-size"),
        ("phoenix", "CT", "NumberImages", "--angles"),
        ("phoenix", "CT", "RotationSector", "--angles"),
    ],
)
def test_a_bad_value_names_the_flag_that_mends_it(kind, section, key, flag, value):
    file = write(kind, {key: value}, section)
    assert all(word in told(file) for word in (file, key, flag))
    assert len(survey(file)["problems"]) == (0 if (key, value) == ("WhiteLevel", None) else 1)
    found = survey(file, flag, MENDS[flag])
    assert (found["problems"], found["angles"]["last"], found["source_distance_m"]) == ([], 345, 0.02)
    assert flag == "--pixel-size" or found["pixel_size_um"] == pytest.approx(100)


def test_distances_that_contradict_each_other_are_refused():
    assert_refused("hst-recon", write("phoenix", {"FOD": 90}), saying=["FOD=90", "FDD=80", "--source-distance"])
    assert_refused("hst-recon", write("nikon", {"srctoobject": 30}), saying=["SrcToObject=20 and 30"])
    assert_refused("hst-recon", write("nikon", {"Units": "ell"}), saying=["Units=ell"])
    microns = {"SrcToObject": 2e4, "SrcToDetector": 8e4, "DetectorPixelSizeX": 400, "DetectorPixelSizeY": 400}
    assert_is_the_scan(write("nikon", microns | {"Units": "um"}))


def test_frames_of_another_size_need_their_pixel_size():
    file = write("skyscan", {"Number Of Rows": 24, "Number Of Columns": 80, "Optical Axis (line)": 5})
    assert_refused("hst-recon", file, saying=["Number of Rows=24", "12 rows", "--pixel-size"])
    found = survey(file, "--pixel-size", 200)
    assert (found["problems"], found["center_row"]) == ([], None) and "--center-row" in found["warnings"][0]


@pytest.mark.parametrize(("line", "row"), [(9, 8.5), (2, 1.5), (6, None), (7, None), (528, None)])
def test_the_central_row(line, row):
    assert survey(write("skyscan", {"Optical Axis (line)": line}))["center_row"] == row


def test_the_white_level():
    noisy = np.random.default_rng(0).poisson(FRAMES[:24] * 0.75).astype("u2")
    noisy[:, :, 3] = 65535
    (warning,) = survey(write("skyscan", {"Reference Intensity": None}, frames=noisy))["warnings"]
    assert float(re.search(r", ([\d.]+), is taken as air", warning)[1]) == pytest.approx(0.75 * WHITE, rel=0.002)
    for frames in (FRAMES[:24] // 256).astype("u1"), FRAMES[:24] * np.float32(4):
        assert "WhiteLevel=60000, but" in told(write("nikon", frames=frames))
    file = WRITERS["phoenix"]("p", FRAMES, ANGLES, 20, 80, 0.4, keys={"Image": {"FreeRay": 0}, "CT": {"Level": 59000}})
    assert assert_is_the_scan(file)["found_in"]["flats"] == "Level=59000"


@every_scanner
def test_options_replace_the_file(kind):
    file = write(kind)
    write_frames("scan/flat_{}.tif", np.full((3, 12, 40), WHITE, "u2"), 0)
    np.savetxt("angles.txt", np.arange(25) * -10.0)  # With the frame that closes the turn.
    found = survey(file, "--flats", "scan/flat_*.tif", "--darks", 100, "--angles", "angles.txt")
    assert (found["flats"], found["darks"], found["angles"]["last"]) == (3, 1, -230)
    assert found["warnings"] + found["problems"] == []
    assert survey(file, "--input", "attenuation")["flats"] == 0


MEASURED = np.arange(25) * 15 + 0.5 * (np.arange(25) % 3)
CTDATA = "Projections\tFrames\tExposure(ms)\r\n24\t1\t708.00\r\nProjection\tAngle(deg)\tTime(s)\r\n"


@pytest.mark.parametrize(
    ("name", "heading", "row", "start"),
    [
        ("_ctdata.txt", CTDATA, "{}\t{:08.4f}\t002.8\r\n", 0),
        ("rod_ctdata.txt", CTDATA, "{}\t{:08.4f}\t002.8\r\n", 0),
        ("rod.ang", "Proj Angle\n", "{}: {}\n", 0),
        ("rod.ang", "Proj\tAngle\n", "{}\t{}\n", 40),
    ],
)
def test_nikon_angle_files(name, heading, row, start):
    file, table = write("nikon", {"InitialAngle": 40}), Path("scan", name)
    rows = [row.format(number, start + angle) for number, angle in enumerate(MEASURED, 1)]
    table.write_text(heading + "".join(rows))
    found = survey(file)
    assert (found["angles"]["first"], found["angles"]["last"], found["warnings"]) == (40, 40 + 346, [])
    assert str(table) in found["files"]
    for broken in rows[:9], [*rows[:9], "lost\n", *rows[10:]]:
        table.write_text(heading + "".join(broken))
        assert name in told(file) and survey(file)["angles"]["last"] == 40 + 345


def test_phoenix_angles_and_frames_that_are_not_to_be_used():
    file = write("phoenix", frames=FRAMES)
    rows = [f"{k + 1}\t{angle}\t{int(k not in (0, 5))}\t2023-05-30 16:51:50\r\n" for k, angle in enumerate(MEASURED)]
    Path("scan/rod.pcp").write_text("datos|x 2\r\nImgNr\tRotPos\tUse\tTime\r\n" + "".join(rows))
    Path("scan/rod00006.tif").unlink()
    found = survey(file, "--stats")
    assert [found["angles"][key] for key in ("count", "first", "last")] == [22, 15.5, 346]
    assert (found["min"], found["problems"]) == (1001, []) and "2 of 24" in told(file)
    assert survey(file, "--angles", "0:240")["angles"]["first"] == 10


@pytest.mark.parametrize(
    ("kind", "section", "keys", "word"),
    [("skyscan", None, {"Scanning Trajectory": "SPIRAL"}, "SPIRAL"), ("phoenix", "Helixscan", {"Active": 1}, "Helix")],
)
def test_other_paths_than_a_circle_need_their_pitch(kind, section, keys, word):
    file = write(kind, keys, section)
    assert_refused("hst-recon", file, saying=[word, "--pitch"])
    assert told(file, "--pitch", 5) == told(file, "--pitch", 0) == ""


@pytest.mark.parametrize(
    ("kind", "key", "harmful", "harmless"),
    [
        ("nikon", "ObjectTilt", 30, 0.01),
        ("nikon", "ObjectRoll", -25, -2),
        ("nikon", "DetectorOffsetY", 2, 0.3),
        ("nikon", "DetectorPixelSizeY", 0.8, 0.4001),
        ("phoenix", "Tilt", 30, 0),
        ("skyscan", "Flat Field Correction", "OFF", "ON"),
    ],
)
def test_what_is_not_applied_is_named_if_it_matters(kind, key, harmful, harmless):
    assert f"{key}={harmful}" in told(write(kind, {key: harmful}))
    assert told(write(kind, {key: harmless})) == ""


def test_stacked_scans_and_drift_are_named_if_they_matter():
    stacked = {"Number of connected scans": 2}
    file = write("skyscan", stacked, name="rod~00")
    assert_is_the_scan(file)
    write("skyscan", stacked, name="rod~01")
    assert "the part rod~00 alone" in told(file) and len(frame_files(survey(file))) == 24
    parts = file, "scan/rod~01.log", "--stitch", "--stitch-offsets", "0,6"
    assert "alone" not in run("hst-recon", *parts, "--center", 20, "--rotation", "forward", "-o", "both.h5").stderr

    for step, keys, is_named in (0.25, {}, True), (0.01, {}, False), (0.25, {"TS modified at": "July20"}, False):
        file = write("skyscan", keys, folder="drift")
        rows = "".join(f"{k:5}, +0.00, {step * k:+.2f}\r\n" for k in range(24))
        Path("drift/rod_TS.csv").write_text("Thermal shift\r\r\nof rod\r\r\nFile, X, Y\r\n" + rows)
        assert "drift of 5.8" in told(file) if is_named else told(file) == ""
        for options in (), ("--align", "shifts"), ("--shifts", "none"):
            said = run("hst-recon", file, "--dry-run", *options).stderr
            assert ("--align shifts finds it" in said) == (is_named and not options)


def test_a_file_without_keys_is_refused():
    write_frames("scan/rod_{:04}.tif", FRAMES[:24], 1)
    write_ini("scan/rod.xtekct", {})
    assert_refused("hst-recon", "scan", "--angles", "0:360", saying=["rod.xtekct", "SrcToObject"])


REAL = Path(os.environ.get("HST_TEST_DATA", "absent"), "scanners")
LEGO, GE = "nikon_lego/Lego_alignment test_1", "phoenix/xxx230530_"
DRP, MML = "DRP_P21_3~00{:08}", "MML0514A_gg_lumbar1_al_26.8um_2k_{:04}"


@pytest.mark.skipif(not REAL.is_dir(), reason="HST_TEST_DATA names no folder")
@pytest.mark.parametrize(
    ("file", "frames", "shape", "white", "millimetres", "turn", "row"),
    [
        (LEGO + ".xtekct", "{stem}_{:04}", (1570, 1000, 1000), 58500, (33.97571, 679.5143, 0.4), 361.03, None),
        ("nikon_2016_crlf.xtekct", "{name}_{:04}", (3142, 2000, 2000), 60000, (76.71925, 1127.464, 0.2), 360, None),
        ("nikon_2016_lf.xtekct", "{name}_{:04}", (3142, 2000, 2000), 60000, (76.75120, 1127.464, 0.2), 360, None),
        ("skyscan_1173.log", MML, (1200, 2240, 2240), None, (197.738, 364, 0.049417), 240, 1087.5),
        ("skyscan_1272.log", DRP, (471, 896, 1075), 57000, (200.709, 270.98833, 0.026730), 188.4, 527.5),
        ("skyscan_1272_rec.log", DRP, (471, 896, 1075), 57000, (200.709, 270.98833, 0.026730), 188.4, 527.5),
        (GE + "413.pca", "{stem}{:05}", (900, 2024, 2014), 4420, (49.359, 807.13535, 0.2), 360, None),
        (GE + "409.pca", "{stem}{:05}", (1300, 2024, 2014), 3250, (41.52975, 807.13535, 0.2), 360, None),
    ],
)
def test_real_metadata(file, frames, shape, white, millimetres, turn, row):
    """The frames are links to one image of air, of the true size."""
    shutil.copytree(REAL, "real", copy_function=shutil.copyfile)
    file, is_skyscan = Path("real", file), file.endswith(".log")
    file.parent.chmod(0o755)
    name = re.search(r"Name=([^\r\n]*)", file.read_text("latin-1") + "Name=")[1]
    tifffile.imwrite("air.tif", np.full(shape[1:], white or 50000, "u2"), compression="zlib", rowsperstrip=4)
    for number in range(shape[0]) if is_skyscan else range(1, shape[0] + 2):
        os.link("air.tif", file.with_name(frames.format(number, stem=file.stem, name=name) + ".tif"))

    found, (source, detector, pixel) = survey(file), millimetres
    assert (found["projections"], found["rows"], found["columns"], found["center_row"]) == (*shape, row)
    assert found["problems"] == [] and len(found["warnings"]) == (0 if white else 1)
    assert str(white or 50000) in found["found_in"]["flats"] + "".join(found["warnings"])
    assert [found[key] for key in ("source_distance_m", "distance_m", "pixel_size_um")] == pytest.approx(
        [source / 1e3, (detector - source) / 1e3, 1e3 * pixel * source / detector], rel=3e-5
    )
    assert found["angles"]["last"] - found["angles"]["first"] == pytest.approx(turn * (1 - 1 / shape[0]), abs=0.02)
