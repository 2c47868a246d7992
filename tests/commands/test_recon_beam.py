"""A beam that changes is undone by the monitor or the air, where the frames bear that out."""

import h5py
import numpy as np
import pytest
from discs import (
    DISC,
    HALF_TURN,
    assert_correct,
    chords,
    error,
    frames,
    references,
    reported,
    save,
    volume_of,
    warned,
)
from support import CENTER, MU, assert_refused


def with_monitor(data, readings, flats=(200,) * 4):
    """NXtomo, with the darks and the flats first."""
    with h5py.File("scan.nx", "w") as file:
        entry = file.create_group("entry")
        entry.attrs["NX_class"], entry["definition"] = "NXentry", "NXtomo"
        entry["instrument/detector/data"] = np.concatenate([references(100), references(10000), data])
        entry["instrument/detector/image_key"] = np.repeat([2, 1, 0], [4, 4, len(data)])
        entry["sample/rotation_angle"] = np.r_[np.zeros(8), HALF_TURN]
        entry["sample/rotation_angle"].attrs["units"] = "degree"
        entry["control/data"] = np.r_[np.zeros(4), flats, readings]
    return "scan.nx"


BEAMS = {"fading": 1 - HALF_TURN / 900, "refilled": 1.1 - HALF_TURN % 70 / 200, "weaker": 0.7 + 0 * HALF_TURN}


@pytest.mark.parametrize("beam", BEAMS)
def test_a_changing_beam_is_undone_by_the_monitor_or_the_air(beam):
    data = frames(DISC / 5 - np.log(BEAMS[beam])[:, None])
    assert_correct(volume_of(with_monitor(data, 200 * BEAMS[beam]), *CENTER), mu=MU / 5)
    assert reported("warnings") == []
    assert_correct(volume_of(save(data), *CENTER, "--normalize", "air"), mu=MU / 5)
    assert warned("at most 70 %") == (beam == "weaker")
    volume_of("scan.h5", *CENTER)
    assert warned("--normalize air") == (beam != "weaker")


def test_a_monitor_serves_a_sample_wider_than_the_view():
    wide, beam = DISC + MU / 10 * chords(disc=(5, 0, 100)), BEAMS["refilled"]
    want = volume_of(save(frames(wide)), *CENTER)
    scan = with_monitor(frames(wide - np.log(beam)[:, None]), 200 * beam)
    assert error(volume_of(scan, *CENTER), want) < 0.005
    assert_refused("hst-recon", scan, *CENTER, "--normalize", "air", saying=["--normalize air", "never covers"])


@pytest.mark.parametrize(
    "readings", [np.zeros(180), np.arange(1.0, 181), np.random.default_rng(5).uniform(150, 250, 180), np.full(180, 100)]
)
def test_a_monitor_that_the_frames_refute_is_not_used(readings):
    assert_correct(volume_of(with_monitor(frames(DISC), readings), *CENTER))
    assert reported("warnings") == []


def test_a_few_lost_readings_and_small_errors_of_the_flats_do_no_harm():
    readings = np.where(np.arange(180) % 50 == 7, np.nan, 200 * BEAMS["fading"])
    faded = DISC / 5 - np.log(BEAMS["fading"])[:, None]
    assert_correct(volume_of(with_monitor(frames(faded), readings), *CENTER), mu=MU / 5)
    gains = np.random.default_rng(2).normal(0, 0.002, 128)
    assert_correct(volume_of(save(frames(faded + gains)), *CENTER, "--normalize", "air"), mu=MU / 5, air_limit=0.2)


def test_an_arm_that_sweeps_through_the_edges_is_no_change_of_the_beam():
    arm = 0.2 * np.sin(np.radians(3 * HALF_TURN))[:, None] ** 2 * (abs(np.arange(128) - 63.5) > 55)
    scan = save(frames(DISC + arm))
    assert_refused("hst-recon", scan, *CENTER, "--normalize", "air", saying=["never covers"])
    volume_of(scan, *CENTER)
    assert reported("warnings") == []


def test_normalisation_that_cannot_be_done_is_refused():
    scan = save(frames(DISC))
    assert_refused("hst-recon", scan, "--normalize", "monitor", saying=["no monitor"])
    assert_refused("hst-recon", scan, "--normalize", "air", "--input", "attenuation", saying=["--normalize"])
