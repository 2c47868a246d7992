"""Frames behind links and virtual datasets: the file that was checked is read, and one that is lost is named."""

import os
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest
from stated import map_numbered, map_sources, store, survey, told
from support import assert_refused, read_volume, run

FRAMES = np.arange(1, 12 * 4 * 6 + 1, dtype="u2").reshape(12, 4, 6)
NORMALISED = "--input", "transmission", "--angles", "0:180"


def read_back(name, **variables):
    """A median of one pixel is a copy."""
    run("hst-median", name, "--size", 1, "-o", "copy.h5", "--overwrite", env=os.environ | variables)
    return read_volume("copy.h5")


def refused(name, *words):
    assert_refused("hst-median", name, "--size", 1, "-o", "copy.h5", saying=words)


def master(planned=None):
    for number, part in enumerate(np.split(FRAMES, [5, 10]), 1):
        store(f"part{number}.h5", {"entry/data/data": part})
        store("master.h5", {f"entry/data/data_{number:06}": h5py.ExternalLink(f"part{number}.h5", "entry/data/data")})
    specific = "entry/instrument/detector/detectorSpecific/"
    return store("master.h5", {specific + "flatfield": np.ones((4, 6)), specific + "nimages": planned})


def test_numbered_data_is_one_series():
    assert np.array_equal(read_back(master()), FRAMES)
    assert np.array_equal(read_back("master.h5::/entry/data"), FRAMES)
    assert np.array_equal(read_back("master.h5::/entry/data/data_000002"), FRAMES[5:10])
    found = survey("master.h5", "--stats", *NORMALISED)
    assert (found["projections"], found["max"], found["warnings"], len(found["files"])) == (12, FRAMES.max(), [], 4)
    assert "plan 15" in told(master(planned=15), *NORMALISED)


@pytest.mark.parametrize("lost", [[1], [2], [3], [2, 3], [1, 2, 3]])
def test_a_lost_data_file_is_named(lost):
    master()
    for number in lost:
        Path(f"part{number}.h5").unlink()
    refused("master.h5", f"part{lost[0]}.h5")
    assert_refused("hst-recon", "master.h5", *NORMALISED, "-o", "out.h5", saying=[f"part{lost[0]}.h5"])


@pytest.mark.parametrize(("lost", "left", "last_angle"), [(2, 7, 165), (3, 10, 135)])
def test_the_frames_of_a_lost_data_file_can_be_skipped(lost, left, last_angle):
    master(planned=12)
    Path(f"part{lost}.h5").unlink()
    found = survey("master.h5", *NORMALISED, "--skip-missing")
    assert (found["projections"], found["angles"]["last"], found["problems"]) == (left, last_angle, [])


def test_a_lost_link_is_named_in_the_search_for_frames():
    store("run.h5", {"entry/camera/frames": h5py.ExternalLink("gone.h5", "frames")})
    assert_refused("hst-info", "run.h5", saying=["/entry/camera/frames", "gone.h5"])
    assert "gone.h5" in told(store("run.h5", {"entry/open_beam": FRAMES}), *NORMALISED)


def sources(folder, types):
    Path(folder).mkdir(exist_ok=True)
    for number, (part, kind) in enumerate(zip(np.split(FRAMES, 3), types)):
        store(f"{folder}/part{number}.h5", {"frames": part.astype(kind)})
    return [f"{folder}/part{number}.h5" for number in range(3)]


def test_a_moved_source_is_read_or_named():
    map_sources("scan.h5", FRAMES.shape, sources("raw", ["u2"] * 3))
    Path("raw/part1.h5").rename("part1.h5")
    assert np.array_equal(read_back("scan.h5"), FRAMES)
    # Sources of several types are read by HDF5, which looks in fewer places.
    store("raw/part0.h5", {"frames": FRAMES[:4].astype("u4")})
    refused("scan.h5", "part1.h5")
    Path("part1.h5").rename("raw/part1.h5")
    assert np.array_equal(read_back("scan.h5"), FRAMES)


@pytest.mark.parametrize("types", [["u2"] * 3, ["u2", "u4", "u2"]])
@pytest.mark.parametrize("prefix", ["nowhere:elsewhere", "${ORIGIN}/elsewhere"])
def test_sources_are_sought_under_the_prefix(types, prefix):
    sources("elsewhere", types)
    map_sources("scan.h5", FRAMES.shape, [f"/beamline/part{number}.h5" for number in range(3)])
    refused("scan.h5", "part0.h5", "HDF5_VDS_PREFIX")
    store("part1.h5", {"frames": 0 * FRAMES[:4]})
    assert np.array_equal(read_back("scan.h5", HDF5_VDS_PREFIX=prefix), FRAMES)


def test_links_are_sought_under_the_prefix():
    sources("elsewhere", ["u2"] * 3)
    store("scan.h5", {"exchange/data": h5py.ExternalLink("part1.h5", "frames")})
    assert np.array_equal(read_back("scan.h5", HDF5_EXT_PREFIX="elsewhere"), FRAMES[4:8])


@pytest.mark.parametrize(("saved", "lost"), [(12, 0), (12, 1), (12, 2), (0, 0), (0, 1)])
def test_a_gap_in_numbered_sources_is_named(saved, lost):
    sources("raw", ["u2"] * 3)
    map_numbered("scan.h5", FRAMES.shape, 4, b"raw/part%b.h5", saved=saved)
    assert np.array_equal(read_back("scan.h5"), FRAMES)
    Path(f"raw/part{lost}.h5").rename(f"part{lost}.h5")
    assert np.array_equal(read_back("scan.h5"), FRAMES)
    Path(f"part{lost}.h5").unlink()
    refused("scan.h5", "lacks 4 of its 12", f"part{lost}.h5")


def test_a_gap_in_numbered_datasets_is_named():
    store("parts.h5", {"block0": FRAMES[:4], "block2": FRAMES[8:]})
    refused(map_numbered("scan.h5", FRAMES.shape, 4, b"parts.h5", b"block%b", saved=0), "block1")


def test_an_endless_mapping_follows_a_moved_source():
    Path("raw").mkdir()
    layout = h5py.VirtualLayout((1, 4, 6), "u2", maxshape=(None, 4, 6))
    source = h5py.VirtualSource("raw/all.h5", "frames", (1, 4, 6), maxshape=(None, 4, 6))
    layout[: h5py.h5s.UNLIMITED] = source[: h5py.h5s.UNLIMITED]
    with h5py.File("scan.h5", "w") as file:
        file.create_virtual_dataset("frames", layout)
    refused("scan.h5::/frames", "all.h5")
    store("all.h5", {"frames": FRAMES})
    assert np.array_equal(read_back("scan.h5::/frames"), FRAMES)


def fan_out(name, target):
    """Each of 30 frames maps the same dataset, under a name of its own."""
    layout = h5py.VirtualLayout((30, 4, 6), "u2")
    for frame in range(30):
        layout[frame] = h5py.VirtualSource("./" * frame + target, "frames", (30, 4, 6))[frame]
    with h5py.File(name, "w") as file:
        file.create_virtual_dataset("frames", layout)


@pytest.mark.parametrize(("chain", "cause"), [("aa", "loop"), ("abcb", "loop"), ("abcdef", "limit"), ("abcde", "e.h5")])
def test_nested_virtual_datasets_are_not_walked_by_every_path(chain, cause):
    for name, target in zip(chain, chain[1:]):
        fan_out(name + ".h5", target + ".h5")
    call = "hst-median", "a.h5", "--size", 1, "-o", "copy.h5"
    # Every path would take hours.
    assert_refused(*call, saying=[cause], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (60, 60)))
