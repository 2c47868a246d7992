"""What files state of a scan is used, or else named."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from discs import HALF_TURN, assert_correct, chords, frames, save, volume_of, warned
from stated import CAMERA, DATA, PLAN, logged, save_nxtomo, store, survey, told
from support import CENTER, MU, assert_refused

FLATS = np.full((4, 4, 128), 10000, "u2")
DETECTOR = "entry/instrument/detector/"


def flat_series(scan):
    return [(one["frames"], one["position"], one["exposure"]) for one in survey(scan)["flat_series"]]


def test_present_aps_names_give_the_exposure_and_the_constants():
    stated = {
        PLAN + "flat_fields/different_flat_exposure": "Different",
        PLAN + "flat_fields/flat_exposure_time": 0.1,
        CAMERA + "exposure_time": 0.4,
        PLAN + "dark_fields/value": 100.0,
    }
    scan = store(save(DATA, flats=100 + (FLATS - 100) // 4, darks=0 * FLATS[:1]), stated)
    assert_correct(volume_of(scan, *CENTER))
    assert told(scan) == ""
    assert "exposure_time" in told(store(scan, {CAMERA + "exposure_time": None}))
    scan = store(save(DATA, flats=0 * FLATS[:1]), {PLAN + "flat_fields/value": 10000.0})
    assert_correct(volume_of(scan, *CENTER))


@pytest.mark.parametrize(("word", "exposure"), [("TRUE", 0.25), (1, 0.25), ("False", 1), ("Same", 1), ("Auto", 1)])
def test_the_words_for_an_exposure_of_the_flats(word, exposure):
    times = {PLAN + "flat_fields/flat_exposure_time": 0.1, CAMERA + "exposure_time": 0.4}
    scan = store(save(DATA), times | {PLAN + "flat_fields/different_flat_exposure": word})
    assert flat_series(scan) == [(4, -0.5, exposure)]
    assert "'Auto'" in told(scan) if word == "Auto" else told(scan) == ""
    # A constant has no exposure.
    store(scan, {"exchange/data_white": None, PLAN + "flat_fields/value": 10000.0})
    assert flat_series(scan) == [(1, -0.5, 1)]


def test_a_constant_stands_for_any_number_of_blank_darks():
    scan = store(save(DATA + 3000, flats=FLATS + 3000, darks=0 * FLATS), {PLAN + "dark_fields/value": 3100.0})
    assert_correct(volume_of(scan, *CENTER))


@pytest.mark.parametrize(
    ("shape", "unit"), [((180,), "rad"), ((180, 2), "deg"), ((18, 10), "deg")], ids=["radians", "groups", "two axes"]
)
def test_planned_angles_without_their_count(shape, unit):
    degree, plan = np.radians(1) if unit == "rad" else 1.0, (PLAN + "rotation/start", PLAN + "rotation/step")
    stated = {"exchange/data": np.resize(DATA, (*shape, 4, 128)), plan[0]: 20 * degree, plan[1]: degree}
    scan = store(save(DATA), stated | {"exchange/theta": None}, {path: {"units": unit} for path in plan})
    angles = survey(scan)["angles"]
    assert (angles["first"], angles["last"]) == pytest.approx((20, 199))


@pytest.mark.parametrize(
    ("mode", "number", "expected"),
    [
        ("Start", 4, [(4, -0.5)]),
        ("End", 4, [(4, 179.5)]),
        ("Both", 4, [(4, -0.5)]),
        ("Both", 3, [(3, -0.5), (1, 179.5)]),
        ("Both", None, [(2, -0.5), (2, 179.5)]),
    ],
)
def test_the_mode_places_the_flats(mode, number, expected):
    scan = store(save(DATA), {PLAN + "flat_fields/mode": mode, PLAN + "flat_fields/number": number})
    assert [series[:2] for series in flat_series(scan)] == expected


def test_the_log_and_the_names_of_datasets_place_the_flats():
    assert flat_series(logged(range(180), interruption=70)) == [(2, -0.5, 1), (2, 69.5, 1)]
    ends = {"exchange/data_white": None, "exchange/data_white_pre": FLATS, "exchange/data_white_post": FLATS[:3]}
    assert flat_series(store(save(DATA), ends)) == [(4, -0.5, 1), (3, 179.5, 1)]
    for ending, expected in ("pre", [(3, -0.5, 1), (4, 179.5, 1)]), ("post", [(4, -0.5, 1), (3, 179.5, 1)]):
        assert flat_series(store(save(DATA), {f"exchange/data_white_{ending}": FLATS[:3]})) == expected
    assert flat_series(store(save(DATA), ends | {"exchange/data_white": FLATS[:2]}))[1] == (2, 89.5, 1)


@pytest.mark.parametrize("angles", ["planned", "all", "kept", "0:180"])
def test_dropped_frames_leave_out_their_angles(angles):
    kept = [number for number in range(180) if number % 20 not in (0, 11)]
    scan = store(logged(kept, 90), {"exchange/theta": {"all": HALF_TURN, "kept": HALF_TURN[kept]}.get(angles)})
    assert_correct(volume_of(scan, *CENTER, *(("--angles", angles) if ":" in angles else ())), air_limit=0.04)
    assert warned("18 of 180 projections were dropped")


@pytest.mark.parametrize("stage", ["sample", "sample/setup", "sample_motor_stack"])
def test_the_distance_under_the_sample_stage(stage):
    scan = store(save(DATA), {f"measurement/instrument/{stage}/detector_distance": 125.0})
    assert survey(scan)["distance_m"] == pytest.approx(0.125)


def test_a_propagation_distance_is_effective_and_a_source_makes_no_cone():
    scan = store(save_nxtomo(DATA, HALF_TURN), {DETECTOR + "distance": 50.0, "entry/instrument/source/distance": -40.0})
    keys = "distance_m", "distance_is_effective", "source_distance_m"
    assert [survey(scan)[key] for key in keys] == [0.05, False, None]
    store(scan, {"entry/sample/propagation_distance": 0.04})
    assert [survey(scan)[key] for key in keys] == [0.04, True, None]


@pytest.mark.parametrize(
    ("turns", "flips"),
    [
        ({"mirror": ((0, 1, 0), 180)}, (False, True)),
        ({"ry": ((1, 0, 0), 180)}, (True, False)),
        ({"a": ((0, 0, -2), 90), "b": ((0, 0, 1), -90)}, (True, True)),
        ({"a": ((0, 1, 0), 180), "b": ((0, -1, 0), 180)}, (False, False)),
        ({"a": ((0, 0, 1), 180), "b": ((1, 0, 0), 180)}, (False, True)),
    ],
)
def test_flips_go_by_vector_and_angle(turns, flips):
    stored = DATA[:, :, ::-1] if flips[1] else DATA
    paths = {DETECTOR + "transformations/" + name: turn for name, turn in turns.items()}
    attributes = {path: {"vector": turn[0], "units": "rad"} for path, turn in paths.items()}
    scan = save_nxtomo(stored, HALF_TURN)
    store(scan, {path: np.radians(turn[1]) for path, turn in paths.items()}, attributes | {"entry": {"version": 2.0}})
    found = survey(scan)
    assert (found["flip_rows"], found["flip_columns"], found["warnings"]) == (*flips, [])
    assert_correct(volume_of(scan, *CENTER))


@pytest.mark.parametrize(
    ("attributes", "angle", "words"),
    [
        ({"vector": (1, 1, 0), "transformation_type": "rotation"}, 180, "turns the detector by 180"),
        ({"vector": (0, 0, 1), "transformation_type": "rotation"}, 90, "turns the detector by 90"),
        ({"vector": (1, 0, 0), "transformation_type": "translation"}, 180, ""),
    ],
)
def test_other_transformations_flip_nothing(attributes, angle, words):
    path = DETECTOR + "transformations/rx"
    found = survey(store(save_nxtomo(DATA, HALF_TURN), {path: angle}, {path: attributes}))
    assert not found["flip_rows"] and not found["flip_columns"]
    assert [words in warning for warning in found["warnings"]] == ([True] if words else [])


def test_each_angle_serves_its_group_of_exposures():
    grouped = np.repeat(DATA[:, None], 3, axis=1)
    single = volume_of(save(DATA), *CENTER)
    scan = store(save(DATA), {"exchange/data": grouped})
    assert np.allclose(volume_of(scan, *CENTER), single, atol=1e-3 * MU)
    store(scan, {"exchange/theta": None})
    assert np.allclose(volume_of(scan, *CENTER, "--angles", "0:180"), single, atol=1e-3 * MU)
    nexus = save_nxtomo(grouped, HALF_TURN)
    assert np.allclose(volume_of(nexus, *CENTER), single, atol=1e-3 * MU)
    # Here the second axis counts angles too.
    store(scan, {"exchange/data": DATA.reshape(18, 10, 4, 128)})
    assert np.allclose(volume_of(scan, *CENTER, "--angles", "0:180"), single, atol=1e-3 * MU)
    assert warned("18 groups of 10")


@pytest.mark.parametrize(
    ("first", "written", "fill"),
    [
        (0, 172, 0),
        (0, 179, 0),
        (-170, 170, 0),
        (10, 175, 0),
        (0, 170, -999),
        (0, 178, -1),
        (0, 175, np.nan),
        (0, 170, 169),
    ],
)
def test_a_tail_of_unwritten_angles_is_named(first, written, fill):
    angles = first + HALF_TURN
    scan = save(frames(MU * chords(angles)), np.where(HALF_TURN < written, angles, fill))
    start = written - (fill == angles[written - 1])
    assert_refused(
        "hst-recon", scan, "-o", "out.h5", saying=["theta", f"tail of {180 - start} angle", "--skip-missing"]
    )
    found = survey(scan, "--skip-missing")
    assert (found["projections"], found["angles"]["last"]) == (start, angles[start - 1])


@pytest.mark.parametrize(
    "angles",
    [
        np.r_[HALF_TURN, 0],
        np.r_[HALF_TURN, 90, 0, 0, 0],
        np.r_[HALF_TURN - 180, 0, 0, 0],
        np.r_[HALF_TURN, 270, 270],
        np.r_[0:360:2, 0],
        np.arange(181) * 111.246 % 180,
    ],
)
def test_true_repeats_and_check_views_are_no_tail(angles):
    noisy = np.random.default_rng(4).poisson(frames(MU * chords(angles))).astype("u2")
    assert told(save(noisy, angles)) == ""


@pytest.mark.parametrize(
    "line",
    [
        "Tue Feb 11 08:15:{n:02} 2025,Projection,{n},angle: {degrees},Monitor 3 before: 41{n}",
        "frame #{n} beam 98% theta={degrees} exposure=0.1",
        "{n} Rotation angle (rad): {radians}",
        "img_{n}.tif; Angle: {commas} deg",
        '{{"target angle": {n}.5, "angle": {degrees}}}',
    ],
)
def test_angles_from_a_labelled_log(line):
    angles = HALF_TURN + 0.25
    lines = [
        line.format(n=n, degrees=a, radians=np.radians(a), commas=str(a).replace(".", ","))
        for n, a in enumerate(angles)
    ]
    Path("log.txt").write_text(
        "\r\n".join(["Start angle: 0", "# angle: 7", *lines[:90], "beam lost", *lines[90:], "done"])
    )
    if "target" in line:
        assert "both 'angle' and 'target angle'" in told(save(DATA), "--angles", "log.txt")
        return
    found = survey(save(DATA), "--angles", "log.txt")["angles"]
    assert [found[key] for key in ("count", "first", "last")] == pytest.approx([180, 0.25, 179.25])


@pytest.mark.parametrize("name", ["projection", "rod", "flat_fish"])
def test_a_log_may_list_flats_and_darks_too(name):
    others = [] if "flat" in name else [f"{kind} {n} theta=0" for kind in ("Dark", "FLAT") for n in range(100)]
    Path("log.txt").write_text("\n".join(others + [f"{name} {n} theta={n + 5}" for n in range(180)]))
    found = survey(save(DATA), "--angles", "log.txt")["angles"]
    assert (found["count"], found["first"], found["last"]) == (180, 5, 184)


def test_a_broken_line_of_a_log_is_named():
    Path("log.txt").write_text("angle: 0\nangle: n/a\nangle: 2\n")
    assert "line 2 has 'n/a'" in told(save(DATA), "--angles", "log.txt")


def sinogram(angles, **geometry):
    tifffile.imwrite("sinogram.tif", (MU * chords(angles, **geometry)).astype("f4"))
    return "sinogram.tif", "--input", "attenuation"


def test_a_sinogram_whose_last_line_repeats_its_first_is_a_full_turn():
    assert_correct(volume_of(*sinogram(np.linspace(0, 360, 301)), *CENTER))
    assert warned("assuming a full turn")


@pytest.mark.parametrize(
    ("end", "disc"),
    [
        (180, (18, -10, 20)),
        (180, (0, 25, 12)),
        (358.8, (18, -10, 20)),
        (720, (18, -10, 20)),
        (1080, (18, -10, 20)),
        (360, (0, 0, 20)),
    ],
)
def test_other_sinograms_need_their_angles(end, disc):
    assert "states no angles; give" in told(*sinogram(np.linspace(0, end, 300), disc=disc))


REAL = Path(os.environ.get("HST_TEST_DATA", "absent"))


@pytest.mark.skipif(not REAL.is_dir(), reason="HST_TEST_DATA names no folder")
def test_real_scans_are_not_doubted():
    for name in (
        "tomo/aps_tooth.h5",
        "tomo/dls_k11/k11-18014.nxs",
        "tomo/als832_lego_legacy.h5",
        *REAL.glob("esrf_bm05/**/*.nx"),
    ):
        assert told(REAL / name) == ""
    angles = survey(REAL / "sinograms/sarepy_neutron_360.tif")["angles"]
    assert (angles["count"], angles["first"], angles["last"]) == (459, 0, 360)
