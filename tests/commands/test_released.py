"""What each release stored still opens, repeats and resumes, and its flags are still taken."""

import json
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from discs import error
from support import DEVICE, read_volume, recon, run

ARCHIVES = sorted((Path(__file__).parents[1] / "released").glob("*/stored.tar.xz"))
RESUME = "--resume", "--fft-layout", "interleaved"  # As the runs began, whatever this build's default.


def index_of(archive):
    with tarfile.open(archive) as files:
        return json.load(files.extractfile("./index.json"))


def calls_of(*programs):
    return [
        pytest.param(archive, name, call.split(), id=f"{archive.parent.name}-{name}")
        for archive in ARCHIVES
        for name, call in index_of(archive)["calls"].items()
        if call.split()[0] in programs
    ]


each_release = pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.parent.name)


@pytest.fixture(autouse=True)
def unpacked(own_folder, archive):
    with tarfile.open(archive) as files:
        files.extractall()


def assert_repeats(got, stored):
    """The stored volumes are the CPU's. A GPU's projectors round more."""
    assert error(got.astype("f8"), stored.astype("f8")) < (1e-4 if DEVICE == "cpu" else 1e-2)


def names_in(path):
    with h5py.File(path) as file:
        names = set()
        file.visititems(lambda name, node: names.update({name, *(f"{name}@{key}" for key in node.attrs)}))
        return names


def assert_includes(now, then):
    """JSON may have gained keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_includes(now[key], value)
    else:
        assert now == then


@pytest.mark.parametrize("archive, name, call", calls_of("hst-recon"))
def test_a_call_and_its_stored_settings_repeat_the_volume(name, call):
    run(*call, "-o", "called.h5")
    recon(call[1], "--config", Path(name).with_suffix(".toml"), "-o", "configured.h5", "--device", DEVICE)
    for again in "called.h5", "configured.h5":
        assert names_in(again) >= names_in(name)
        if "vo" not in call:
            assert_repeats(read_volume(again), read_volume(name))
            continue
        # 0.1.0 took most of this small ball for stripes, and the result has been corrected.
        recon(*call[1:], "--stripes", "none", "-o", "ringed.h5", "--overwrite")
        ringed = read_volume("ringed.h5")
        assert error(read_volume(again), ringed) < error(read_volume(name), ringed) / 2


@pytest.mark.parametrize("archive, name, call", calls_of("hst-median", "hst-integrate"))
def test_image_commands_repeat(name, call):
    again = "again" + Path(name).suffix
    run(*call, "-o", again)
    if name.endswith(".xye"):
        assert np.allclose(np.loadtxt(again), np.loadtxt(name), rtol=1e-5)
        return
    assert names_in(again) >= names_in(name)
    with h5py.File(again) as now, h5py.File(name) as then:
        for key, values in then["entry/data"].items():
            assert np.allclose(now["entry/data"][key], values, rtol=1e-5), key


@each_release
@pytest.mark.parametrize("name", ["cut.h5", "cut.tif", "cut.zarr", "cut-slices/"])
def test_an_interrupted_run_is_finished(name):
    assert "resuming" in recon("tall.h5", "--center", 5.5, "-o", name, *RESUME).stderr
    recon("tall.h5", "--center", 5.5, "-o", "unbroken.h5")
    assert_repeats(read_volume(name), read_volume("unbroken.h5"))


@each_release
def test_a_run_that_was_killed_between_renames_is_finished():
    parts = {path.name for path in Path().glob("moving*/**/*_00?.h5")}
    recon("ball.h5", "--center", 14.3, "--parts", 3, "-o", "moving.h5", *RESUME)
    assert {path.name for path in Path("moving_parts").iterdir()} == parts and len(parts) == 3
    recon("ball.h5", "--center", 14.3, "-o", "unbroken.h5")
    assert_repeats(read_volume("moving.h5"), read_volume("unbroken.h5"))


@each_release
def test_a_finished_volume_is_known_and_its_parts_are_replaced():
    assert "already whole" in recon("ball.h5", "--config", "wavelet.toml", "--resume", "--device", DEVICE).stderr
    old_parts = list(Path("integer_parts").iterdir())
    recon("ball.h5", "-o", "integer.h5", "--overwrite")
    assert len(old_parts) == 2 and not any(part.exists() for part in old_parts)


@each_release
def test_the_report_and_the_description_keep_their_keys():
    assert_includes(json.loads(run("hst-info", "ball.h5", "--json").stdout), json.loads(Path("info.json").read_text()))
    then = json.loads(Path("sweep.json").read_text())
    recon("ball.h5", "--sweep", "center=13:16:0.5", "-o", "sweep.h5", "--overwrite", "--report", "now.json")
    now = json.loads(Path("now.json").read_text())
    assert set(now) >= set(then) and set(now["seconds"]) >= set(then["seconds"])
    assert np.allclose(now["scores"], then["scores"], rtol=1e-4 if DEVICE == "cpu" else 1e-2)
    varying = "version", "device", "device_name", "projector", "seconds", "scores"
    assert_includes(now, {key: value for key, value in then.items() if key not in varying})


@each_release
def test_every_flag_is_still_there(archive):
    for program, flags in index_of(archive)["flags"].items():
        assert set(run(program, "--help").stdout.replace(",", " ").split()) >= set(flags)
