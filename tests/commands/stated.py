"""Writing what HDF5 files state, and asking hst-info what it makes of that."""

import json

import h5py
import numpy as np
from discs import chords, frames, save
from support import MU, run

DATA = frames(MU * chords())
PLAN, CAMERA = "process/acquisition/", "measurement/instrument/detector/"


def store(name, datasets, attributes=None):
    """Replaces these datasets of the file, or removes those that are None. `attributes` are by dataset too."""
    with h5py.File(name, "a") as file:
        for path, values in datasets.items():
            if file.get(path, getlink=True) is not None:
                del file[path]
            if values is not None:
                file[path] = np.array([values], "S64") if isinstance(values, str) else values
        for path, stated in (attributes or {}).items():
            file[path].attrs.update(stated)
    return name


def save_nxtomo(projections, angles, name="scan.nx"):
    """Two darks and two flats come first, and two more flats last."""
    darks, flats = (np.full((2, *projections.shape[1:]), level, "u2") for level in (100, 10000))
    datasets = {
        "entry/definition": "NXtomo",
        "entry/instrument/detector/data": np.concatenate([darks, flats, projections, flats]),
        "entry/instrument/detector/image_key": np.r_[2, 2, 1, 1, np.zeros(len(projections), int), 1, 1],
        "entry/sample/rotation_angle": for_all_frames(angles),
    }
    return store(name, datasets)


def for_all_frames(of_projections, others=0):
    return np.r_[[others] * 4, of_projections, [others] * 2]


def survey(*arguments, **options):
    return json.loads(run("hst-info", *arguments, "--json", **options).stdout)


def told(*arguments, **options):
    """All warnings and problems."""
    found = survey(*arguments, **options)
    return "\n".join(found["warnings"] + found["problems"])


def motions(*arguments):
    """The translations that can be undone, and what is told of others."""
    found = survey(*arguments)
    return "\n".join([one["name"] for one in found["translations"]] + found["warnings"] + found["problems"])


def map_numbered(name, shape, each, file_pattern, dataset_pattern=b"frames", saved=None):
    """Makes /exchange/data of blocks of `each` frames, whose sources have %b for their number."""
    space = h5py.h5s.create_simple((shape[0] if saved is None else saved, *shape[1:]), (h5py.h5s.UNLIMITED, *shape[1:]))
    space.select_hyperslab((0, 0, 0), (h5py.h5s.UNLIMITED, 1, 1), (each, 1, 1), (each, *shape[1:]))
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_virtual(space, file_pattern, dataset_pattern, h5py.h5s.create_simple((each, *shape[1:])))
    with h5py.File(name, "a") as file:
        group = file.require_group("exchange")
        group.pop("data", None)
        h5py.h5d.create(group.id, b"data", h5py.h5t.NATIVE_UINT16, space, dcpl=properties)
    return name


def map_sources(name, shape, sources, path="exchange/data"):
    """Makes a virtual dataset of equal parts, from the datasets called frames in these files."""
    layout, each = h5py.VirtualLayout(shape, "u2"), shape[0] // len(sources)
    for number, source in enumerate(sources):
        layout[number * each : (number + 1) * each] = h5py.VirtualSource(source, "frames", (each, *shape[1:]))
    with h5py.File(name, "a") as file:
        file.pop(path, None)
        file.create_virtual_dataset(path, layout)
    return name


def logged(kept, interruption=None):
    """A scan of these projections, with areaDetector's log. Two flats open it, and two close or interrupt it."""
    order = ["_dark"] * 4 + ["_white"] * 2 + list(range(180))
    order[(at := 6 + (interruption or 180)) : at] = ["_white"] * 2
    written = [(number, kind) for number, kind in enumerate(order, 500) if isinstance(kind, str) or kind in kept]
    places = ["/exchange/data" + (kind if isinstance(kind, str) else "") for _, kind in written]
    log = {"defaults/NDArrayUniqueId": [n for n, _ in written], "defaults/HDF5FrameLocation": np.array(places, "S40")}
    plan = {PLAN + "rotation/start": 0.0, PLAN + "rotation/step": 1.0, PLAN + "rotation/num_angles": 180}
    return store(save(DATA[list(kept)]), log | plan | {"exchange/theta": None})
