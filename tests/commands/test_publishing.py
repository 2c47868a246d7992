"""What gets an output's name is whole, and takes the place of nothing but what hst wrote."""

import itertools
import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    CENTER,
    MU,
    OUTPUTS,
    assert_one_error,
    assert_refused,
    assert_shows_disc,
    call,
    read_png,
    read_volume,
    recon,
    run,
    snapshot,
    write_scan,
)

needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
USERS_FILES = {
    "out/": ["notes.txt", "2025/slice_00000.tif"],
    "out.zarr": ["labels/.zgroup", "2025/log", "7", "0/notes.txt", "0/0/0/0.bak", "1/0/9"],
}


def put_users_files(name):
    paths = [Path(name, file) for file in USERS_FILES.get(name, [])]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("theirs")
    return paths


def is_killed_at_rename(number, *arguments, threads=False):
    """strace counts for each thread. The main one publishes, and another renames the first state."""
    inject = ["-e", "trace=/^rename", "-e", f"inject=/^rename:signal=KILL:when={number}"]
    command = ["strace", *["-f"] * threads, "-o", os.devnull, *inject, *call("hst-recon", *arguments)]
    status = subprocess.run(command, capture_output=True, timeout=120, check=False).returncode
    assert status in (0, -9)
    return status != 0


@needs_strace
@pytest.mark.parametrize(
    "name, before", [*itertools.product(OUTPUTS, ["nothing", "older"]), *itertools.product(USERS_FILES, ["shared"])]
)
def test_a_kill_at_any_rename_is_finished_by_resume(name, before):
    scan = Path(write_scan("scan.h5", [MU] * 3)).resolve()
    arguments = scan, "-o", name, *OUTPUTS[name], "--device", "cpu"  # The renames are the same, and it starts sooner.
    for number in itertools.count():
        os.mkdir(str(number))
        os.chdir(str(number))
        if before != "nothing":
            recon(*arguments, "--center", 50, "--slices", "1:3")
        theirs = put_users_files(name) if before == "shared" else []
        was_killed = is_killed_at_rename(max(number, 1), *arguments, "--overwrite", threads=number == 0)
        if before == "older" and name.endswith((".h5", ".tif")):
            assert np.isfinite(read_volume(name)).all()
        recon(*arguments, "--resume", *["--overwrite"] * (number == 0))
        assert read_volume(name).shape == (3, 128, 128)
        assert_shows_disc(read_volume(name))
        assert all(path.read_text() == "theirs" for path in theirs)
        assert set(os.listdir()) - {"parts_parts"} == {name.rstrip("/")}
        assert len(list(Path().glob("parts_parts/*"))) == 3 * (name == "parts.h5")
        os.chdir("..")
        if not was_killed:
            break
    assert number >= 2


@needs_strace
def test_a_work_folder_under_another_name_publishes_no_holes(scan):
    arguments = scan, *CENTER, "--parts", 3
    assert is_killed_at_rename(1, *arguments, "-o", "first.h5")
    os.rename("first.h5.partial", "second.h5.partial")
    assert "another name" in recon(*arguments, "-o", "second.h5", "--resume").stderr
    assert_shows_disc(read_volume("second.h5"))

    assert is_killed_at_rename(3, *arguments, "-o", "second.h5", "--overwrite")
    os.rename("second.h5.partial", "third.h5.partial")
    assert_refused("hst-recon", *arguments, "-o", "third.h5", "--resume", saying=["another name"])


@needs_strace
def test_a_part_that_is_lost_between_renames_stops_the_master(scan):
    arguments = scan, *CENTER, "--parts", 3, "-o", "out.h5"
    assert is_killed_at_rename(3, *arguments)
    next(Path("out_parts").iterdir()).unlink()
    assert_refused("hst-recon", *arguments, "--resume", saying=["removed"])


@pytest.mark.parametrize("lost", ["1", "1/0/0/0", "0/.zarray", ".zgroup"])
def test_a_store_that_lacks_a_piece_is_not_finished(scan, lost):
    arguments = scan, *CENTER, "-o", "out.zarr"
    recon(*arguments)
    whole = snapshot("out.zarr").keys()
    os.rename(f"out.zarr/{lost}", "lost")
    assert_refused("hst-recon", *arguments, "--resume", saying=[lost, "--overwrite"])
    recon(*arguments, "--resume", "--overwrite")
    assert snapshot("out.zarr").keys() == whole


@pytest.mark.parametrize("take", [Path.touch, lambda path: path.symlink_to("nowhere")], ids=["file", "link"])
def test_a_taken_name_for_the_parts_is_refused_before_the_work(scan, take):
    take(Path("out_parts"))
    assert_refused("hst-recon", scan, *CENTER, "--parts", 2, "-o", "out.h5", saying=["out_parts", "no folder"])
    recon(scan, *CENTER, "-o", "out.h5")


def test_overwriting_a_store_takes_away_only_its_own_chunks():
    arguments = write_scan("scan.h5", [MU] * 40, columns=300, projections=20), "--center", 149.5, "-o", "out.zarr"
    recon(*arguments)
    theirs = put_users_files("out.zarr")
    attributes = Path("out.zarr/.zattrs")
    attributes.write_text(json.dumps(json.loads(attributes.read_text()) | {"sample": "rod"}, sort_keys=True))
    recon(*arguments, "--overwrite", "--slices", "0:4", "--region", "0:50,0:60")
    own = [".zattrs", ".zgroup", "0/.zarray", "0/0/0/0", "1/.zarray", "1/0/0/0"]
    files = {path for path in Path("out.zarr").rglob("*") if path.is_file()}
    assert files == {*theirs, *(Path("out.zarr", name) for name in own)}
    assert read_volume("out.zarr").shape == (4, 50, 60) and json.loads(attributes.read_text())["sample"] == "rod"

    Path("out.zarr/2").write_text("theirs")
    assert_refused("hst-recon", *arguments, "--overwrite", saying=["out.zarr/2", "something else"])


@needs_strace
def test_a_users_file_in_the_work_folder_stays(scan):
    assert is_killed_at_rename(1, scan, *CENTER, "-o", "out.h5")
    Path("out.h5.partial/job.log").write_text("theirs")
    for _ in range(2):
        recon(scan, *CENTER, "-o", "out.h5", "--overwrite")
    assert Path("out.h5.partial/job.log").read_text() == "theirs"


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_private_output_stays_private(scan, name):
    def modes():
        return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in Path().rglob("*")}

    arguments = scan, *CENTER, "-o", name, *OUTPUTS[name], "--report", "r.json", "--preview", "p.png"
    recon(*arguments, "--slices", "2:5")
    for path in Path().rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    private = modes()
    recon(*arguments, "--overwrite", umask=0o022)
    assert modes() == private


def test_side_files_replace_only_those_of_hst(scan):
    arguments = scan, *CENTER, "-o", "out.h5", "--overwrite", "--report", "r.json", "--preview", "p.png"
    Path("r.json").touch()
    for _ in range(2):
        assert "warning" not in recon(*arguments).stderr
    picture = Path("p.png").read_bytes().replace(b"Software", b"Comment ")
    Path("p.png").write_bytes(picture)
    Path("r.json").write_text('{"scan": "rod", "version": 2}')
    Path("r.json.kept").write_text("older")
    recon(*arguments)
    assert Path("p.png.kept").read_bytes() == picture and read_png("p.png").size > 0
    assert [Path(f"r.json.kept{n}").read_text() for n in ("", 2)] == ["older", '{"scan": "rod", "version": 2}']
    first, second = json.loads(Path("r.json").read_text())["warnings"]
    assert "r.json.kept2" in first and "p.png.kept" in second


def test_every_level_of_a_store_knows_where_its_region_lies():
    scan = write_scan("scan.h5", columns=640, projections=20)
    where = "--bin", 2, "--pixel-size", 1.5, "--slices", "2:8", "--region", "30:310,10:300"
    recon(scan, "--center", 319.5, *where, "-o", "out.zarr")
    levels = json.loads(Path("out.zarr/.zattrs").read_text())["multiscales"][0]["datasets"]
    assert len(levels) == 3
    for number, level in enumerate(levels):
        middle_of_first_block = np.array([2, 30, 10]) + (2**number - 1) / 2
        assert level["coordinateTransformations"][1]["translation"] == list(3 * middle_of_first_block)


def test_the_scale_of_integers_as_nexus_defines_it(scan):
    recon(scan, *CENTER, "--dtype", "uint16", "--range=-0.03:0.05", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        group = file["entry/data"]
        stored = group["data"][()].astype("f8")
        assert_shows_disc((stored + group["data_offset"][()]) * group["data_scaling_factor"][()])
        assert_shows_disc(stored * group["data"].attrs["scaling_factor"] + group["data"].attrs["offset"])


@pytest.mark.parametrize(
    "option",
    "--pixel-size=1e-300 --pixel-size=1e300 --energy=1e-200 --distance=1e200 --paganin=1e300 --cutoff=1e-60 "
    "--unsharp=1,1e-200 --range=0:1e-300 --range=-1e308:1e308".split(),
)
def test_an_absurd_number_is_refused_by_name(scan, option):
    assert_refused("hst-recon", scan, "--dtype", "uint8", option, saying=[option.split("=")[0]], status=2)


@pytest.mark.parametrize("dtype", ["float32", "uint16"])
def test_a_volume_that_overflows_is_never_published(dtype):
    with h5py.File("scan.h5", "w") as file:
        file["exchange/data"] = np.random.default_rng(1).uniform(0, 3e38, (30, 2, 32)).astype("f4")
    arguments = "--angles", "0:180", "--center", 15.5, "--input", "attenuation", "--pixel-size", 0.01
    assert_refused("hst-recon", "scan.h5", *arguments, "--dtype", dtype, saying=["not finite"], status=1)


def test_control_characters_are_shown_as_text():
    name = "größe\x1b]0;x\x07\x9b2J\r€.h5"
    shown = r"größe\x1b]0;x\x07\x9b2J\x0d€"
    os.mkdir("in")
    with h5py.File(write_scan("in/" + name), "a") as file:
        file["link"] = h5py.ExternalLink("gone\x1b[31m.h5", "/data")
    assert shown + "_rec.h5" in recon("in/" + name, *CENTER).stdout
    assert shown in run("hst-info", "in/" + name).stdout
    assert shown in run("hst-median", f"in/{name}::/exchange/data_dark", "--size", 3, "-o", name).stdout
    assert_one_error(recon(f"in/{name}::/link", status=1).stderr, r"gone\x1b[31m.h5")
