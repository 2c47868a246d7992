"""--follow: scans that are still being written."""

import contextlib
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from support import CENTER, assert_one_error, assert_refused, assert_shows_disc, call, read_volume, write_scan
from viewer import viewing, wait_for


@pytest.fixture
def parts():
    with h5py.File(write_scan("whole.h5")) as file:
        return {name: dataset[()] for name, dataset in file["exchange"].items()}


@contextlib.contextmanager
def swmr_writer(parts, angles_grow=False):
    """Gives a function that writes the frames up to a number. Ten are there at the start."""
    with h5py.File("scan.h5", "w", libver=("v110", "v110")) as file:
        growing = {}
        for name, values in parts.items():
            if name == "data" or (name == "theta" and angles_grow):
                frame = values.shape[1:]
                options = {"data": values[:10], "maxshape": (None, *frame), "chunks": (1, *frame)}
                growing[name] = file.create_dataset(f"exchange/{name}", **options)
            else:
                file[f"exchange/{name}"] = values
        file.swmr_mode = True

        def write_up_to(count):
            for name, dataset in growing.items():
                before = len(dataset)
                dataset.resize(count, 0)
                dataset[before:] = parts[name][before:count]
                dataset.flush()

        yield write_up_to


def follow(scan, *options):
    """Returns once the follower has seen the scan."""
    arguments = call("hst-recon", scan, "-o", "out.h5", "--follow", *CENTER, *options)
    process = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True)
    assert any(line.startswith("following") for line in process.stderr)
    return process


def outcome(process):
    stderr = process.stderr.read()
    return process.wait(60), stderr


@pytest.mark.parametrize("angles_grow", [False, True])
def test_a_file_in_swmr_mode(parts, angles_grow):
    with swmr_writer(parts, angles_grow) as write_up_to:
        follower = follow("scan.h5", "--follow-timeout", 600)
        for count in 60, 120, 175, 180:
            time.sleep(0.3)
            assert follower.poll() is None
            write_up_to(count)
        if not angles_grow:  # It knows the end, so it does not wait for the file to be closed.
            wait_for(Path("out.h5").exists)
    status, stderr = outcome(follower)
    assert status == 0 and "warning" not in stderr, stderr
    assert_shows_disc(read_volume("out.h5"))


def test_a_folder_whose_last_file_is_written_slowly(parts):
    Path("scan").mkdir()
    tifffile.imwrite("scan/flat_0.tif", parts["data_white"][0])
    tifffile.imwrite("scan/dark_0.tif", parts["data_dark"][0])
    follower = follow("scan", "--angles", "0:180", "--follow-projections", 180)
    for number, frame in enumerate(parts["data"]):
        tifffile.imwrite("frame.tif", frame)
        content = Path("frame.tif").read_bytes()
        with open(f"scan/tomo_{number:03}.tif", "wb", buffering=0) as file:
            file.write(content[:2000])
            time.sleep(0.5 * (number in (90, 179)))
            file.write(content[2000:])
    status, stderr = outcome(follower)
    assert status == 0 and "warning" not in stderr, stderr
    assert_shows_disc(read_volume("out.h5"))


@pytest.mark.parametrize("options", [(), ("--skip-missing",)])
def test_a_writer_that_stops(parts, options):
    with swmr_writer(parts) as write_up_to:
        write_up_to(170)
        status, stderr = outcome(follow("scan.h5", "--follow-timeout", 0.5, *options))
    assert "170" in stderr and "180" in stderr and "--follow-timeout" in stderr
    if options:
        assert status == 0 and "warning" in stderr and read_volume("out.h5").shape == (16, 128, 128)
    else:
        assert_one_error(stderr, "--skip-missing")
        assert status == 1 and not Path("out.h5").exists()


def test_the_viewer_shows_more_as_the_sample_turns(parts):
    def grown_to(count):
        return viewer.ask("state").get("growing", {}).get("projections") == count

    with swmr_writer(parts) as write_up_to, viewing("scan.h5", "--follow", *CENTER) as viewer:
        for count in 40, 100:
            write_up_to(count)
            wait_for(lambda: grown_to(count))  # noqa: B023
            sinogram, about = viewer.picture("sinogram")
            assert len(sinogram) == count and not about["warnings"] and np.ptp(viewer.picture()[0]) > 0
        write_up_to(180)
        wait_for(lambda: grown_to(None))
        assert_shows_disc(viewer.picture()[0][None])


def test_wrong_calls(scan):
    assert_refused("hst-recon", scan, "--follow-timeout", 3, saying=["need --follow"])
    assert_refused("hst-recon", "none.h5", "--follow", "--follow-timeout", 0.2, saying=["none.h5"])
