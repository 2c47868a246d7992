"""Folders with random names, orders and defects give the right frames in the right order, or the true cause."""

import os
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from discs import assert_correct, chords, frames, volume_of
from image_files import DARKS, FLATS, survey, write_image
from support import MU

SAMPLES = ["rod", "Bone 7", "openfoam", "white_oak", "dark-choc", "x2b", "tomo", "früh", "a#[1]", "post_mortem", ""]
FLAT_WORDS = ["flat", "Flats", "white", "ref", "BG", "ob", "flatfield", "open_beam", "FF"]
DARK_WORDS = ["dark", "Darks", "dc", "drk", "DarkField", "dark_current"]
ENDS = [("before", "after"), ("pre", "post"), ("Start", "End"), ("initial", "final")]


@dataclass
class Folder:
    projections: list[str]
    references: list[str]
    flat_positions: list[float]


def make_folder(rng: random.Random, count: int) -> Folder:
    sample, glue, ending = rng.choice(SAMPLES), rng.choice("_- "), rng.choice(["tif", "tif", "TIFF", "edf", "fits"])
    digits, start, tail = rng.choice([1, 3, 5]), rng.choice([0, 1, 95]), rng.choice(["", "", "20keV", "z000"])
    is_shared, is_nested, ends = rng.random() < 0.3, rng.random() < 0.3, rng.choice([None, *ENDS])
    flat, dark, view = rng.choice(FLAT_WORDS), rng.choice(DARK_WORDS), rng.choice(["", "proj", "img"])
    angles = np.arange(count) * 180 / count
    angle_place = rng.choice([None, None, 0, 1])
    if angle_place is not None:
        angles = np.array(rng.sample(list(angles), count))
    views = frames(MU * chords(angles), rows=2)

    steps = [(dark, DARKS), (flat + glue + ends[0] if ends else flat, FLATS)]
    cut = rng.randrange(5, count - 5) if is_shared and not ends else count
    steps += [(view, views[:cut])] + ([(flat, FLATS), (view, views[cut:])] if cut < count else [])
    steps += [(flat + glue + ends[1], FLATS)] if ends else []
    folder, files, number = Folder([], [], []), [], start
    for word, images in steps:
        number = number if is_shared else start
        if images is FLATS:
            folder.flat_positions.append(len(folder.projections) - 0.5)
        for image in images:
            numbers = [f"{number:0{digits}}"]
            if word == view and angle_place is not None:
                numbers.insert(angle_place, f"{angles[len(folder.projections)]:.2f}")
            stem = glue.join(filter(None, [sample, "" if is_nested else word, *numbers, tail]))
            name = f"raw/{word or 'data'}/{stem}.{ending}" if is_nested else f"raw/{stem}.{ending}"
            (folder.projections if word == view else folder.references).append(name)
            files.append((name, image))
            number += 1
    for name, image in rng.sample(files, len(files)):
        write_image(name, image)
    Path("raw/log_1.txt").write_text("no frame")
    np.savetxt("angles.txt", angles)
    return folder


def add_defect(rng: random.Random, folder: Folder) -> tuple[str | None, str | None]:
    """Gives what a problem must say, or else what a warning must."""
    victim = Path(rng.choice(folder.projections[1:-1]))
    match rng.choice(["none", "lost", "cut", "empty", "size", "second scan", "snapshot", "copies", "cut flat"]):
        case "lost":
            victim.unlink()
            return f"lacks 1 of its {len(folder.projections)} projections", None
        case "cut":
            os.truncate(victim, 600 if victim.suffix != ".fits" else 3000)
            return f"{victim} is truncated", None
        case "empty":
            victim.write_bytes(b"")
            return f"{victim} is empty", None
        case "size":
            write_image(victim, FLATS[0, :, :64])
            return f"{victim} is 2 x 64", None
        case "second scan":
            for k, name in enumerate(folder.projections):
                os.link(name, victim.with_name(f"steel{k}{victim.suffix}"))
            return "several series", None
        case "snapshot":
            write_image("raw/overview.tif", FLATS[0, :, :9])
            return None, "overview.tif"
        case "copies":
            copies = Path("raw", rng.choice(["prefiltered", "flat_corrected", "dark_corrected", "recon"]))
            copies.mkdir()
            for name in folder.projections:
                os.link(name, copies / Path(name).name)
            return None, str(copies)
        case "cut flat":
            os.truncate(name := rng.choice(folder.references), 100)
            return f"{name} is damaged or truncated", None
    return None, None


@pytest.mark.parametrize("seed", range(int(os.environ.get("HST_TEST_FOLDERS", "150"))))
def test_the_right_frames_or_the_true_cause(seed):
    rng = random.Random(seed)
    folder = make_folder(rng, rng.randrange(20, 40))
    problem, warning = add_defect(rng, folder)
    found = survey("raw", "--angles", "angles.txt")
    if problem:
        assert problem in found["problems"][0]
        return
    count = len(folder.projections)
    assert (found["problems"], found["files"][:count]) == ([], folder.projections)
    assert sorted(found["files"][count:-1]) == sorted(folder.references)
    assert ([series["position"] for series in found["flat_series"]], found["darks"]) == (folder.flat_positions, 3)
    assert [warning in text for text in found["warnings"]] == [True] if warning else found["warnings"] == []


@pytest.mark.parametrize("seed", range(8))
def test_the_right_volume(seed):
    make_folder(random.Random(f"volume {seed}"), 180)
    assert_correct(volume_of("raw", "--angles", "angles.txt", "--center", 63.5))
