"""Files of random layout, order and defect give the volume of the plain scan, or a message with the true cause."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from discs import chords, frames, save
from stated import map_numbered, map_sources, store
from support import MU, read_volume, recon

COUNT, ROWS, COLUMNS = 48, 4, 32
ANGLES = np.arange(COUNT) * 180 / COUNT
DATA = frames(MU * chords(ANGLES, COLUMNS, 15.5, (5, -3, 7))[:, None] * np.linspace(2, 3, ROWS)[:, None])
FLATS, DARKS = (np.full((2, ROWS, COLUMNS), level, "u2") for level in (10000, 100))
OPTIONS = "--center", 15.5, "-o", "out.h5", "--overwrite", "--quiet"


def store_frames(random, path, values):
    """Saves them at `path` of scan.h5 in some way, and returns the other files that hold them."""
    kind = random.choice(
        ["contiguous", "chunked", "link", "virtual", "mixed"] + ["numbered"] * (path == "exchange/data")
    )
    if kind in ("contiguous", "chunked"):
        chunks = tuple(int(random.integers(1, size + 1)) for size in values.shape) if kind == "chunked" else None
        with h5py.File("scan.h5", "a") as file:
            file.create_dataset(path, data=values, dtype=random.choice(["<u2", ">u2", "i4", "f4"]), chunks=chunks)
        return []
    Path("raw").mkdir()
    if kind == "link" or values.ndim > 3:
        store("scan.h5", {path: h5py.ExternalLink(store("raw/all.h5", {"frames": values}), "frames")})
        return ["raw/all.h5"]
    files = [f"raw/part{number}.h5" for number in range(4)]
    for file, part in zip(files, np.split(values, 4)):
        store(file, {"frames": part.astype("u4" if kind == "mixed" and file == files[0] else "u2")})
    if kind == "numbered":
        map_numbered("scan.h5", values.shape, len(values) // 4, b"raw/part%b.h5")
    else:
        map_sources("scan.h5", values.shape, files, path)
    return files


def exchange(random, data, angles):
    """Returns the paths of the angles and of a translation, the angles as stored, and the other files."""
    if random.random() < 0.3:
        data = np.repeat(data[:, None], 2, axis=1)
    names = ["data_white_pre", "data_white_post"] if random.random() < 0.5 else ["data_white"]
    store("scan.h5", {"exchange/" + name: FLATS for name in names} | {"exchange/data_dark": DARKS})
    return "exchange/theta", "exchange/data_shift_y", angles, store_frames(random, "exchange/data", data)


def nxtomo(random, data, angles):
    keys = np.zeros(COUNT, int)
    for key in 1, 1, 2, 2:
        at = random.integers(len(keys) - 8)
        keys, angles = np.insert(keys, at, key), np.insert(angles, at, 0)
        data = np.insert(data, at, (FLATS if key == 1 else DARKS)[0], axis=0)
    detector = "entry/instrument/detector/"
    store("scan.h5", {"entry/definition": "NXtomo", detector + "image_key": keys})
    for axis, vector in (1, (0, 1, 0)), (2, (0, 0, 1)):
        if random.random() < 0.5:
            data, path = np.flip(data, axis), f"{detector}transformations/turn{random.integers(10**6)}"
            store("scan.h5", {path: 180}, {path: {"vector": vector, "transformation_type": "rotation"}})
    return (
        "entry/sample/rotation_angle",
        "entry/sample/x_translation",
        angles,
        store_frames(random, detector + "data", data),
    )


@pytest.fixture(scope="module")
def plain_volume(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    recon(save(DATA, ANGLES, name=folder / "plain.h5"), *OPTIONS, cwd=folder)
    return read_volume(str(folder / "out.h5"))


@pytest.mark.parametrize("seed", range(80))
def test_the_volume_is_right_or_the_cause_is_named(seed, plain_volume):
    random = np.random.default_rng(seed)
    order = [np.arange(COUNT), np.arange(COUNT)[::-1], np.arange(COUNT).reshape(-1, 4).T.ravel()][random.integers(3)]
    layout = [exchange, nxtomo][random.integers(2)]
    angles_path, motion_path, angles, files = layout(random, DATA[order], ANGLES[order])
    defect = random.choice(["none", "tail", "short", "motion"] + ["lost", "cut", "moved"] * bool(files))
    victim = Path(random.choice(files or ["scan.h5"]))
    cause = {"tail": "tail", "short": f"{len(angles) - 1} angles", "motion": motion_path}.get(defect, victim.name)
    if defect == "tail":
        angles[-random.integers(3, 8) :] = random.choice([0, -1, np.nan])
    elif defect == "short":
        angles = angles[1:]
    elif defect == "motion":
        store("scan.h5", {motion_path: np.linspace(0, 4, len(angles))})
    elif defect == "lost":
        victim.unlink()
    elif defect == "cut":
        os.truncate(victim, victim.stat().st_size - 100)
    elif defect == "moved":
        victim.rename(victim.name)
    unit = str(random.choice(["degree", "rad"]))
    store("scan.h5", {angles_path: np.radians(angles) if unit == "rad" else angles}, {angles_path: {"units": unit}})

    done = recon("scan.h5", *OPTIONS, status={"none": 0, "motion": 0, "moved": (0, 1)}.get(defect, 1))
    assert done.stderr == "" if defect == "none" else cause in done.stderr
    if done.returncode == 0:
        assert np.allclose(read_volume("out.h5"), plain_volume, atol=1e-3 * MU)
