"""Bad pixels and bad frames: the volume and its centre are right, and the messages name the cause."""

import h5py
import numpy as np
import pytest
from discs import (
    DISC,
    FULL_TURN,
    HALF_TURN,
    assert_correct,
    chords,
    error,
    frames,
    noisy,
    phantom,
    references,
    reported,
    save,
    volume_of,
    warned,
)
from support import CENTER, MU

# What the pixels read in the projections, the flats and the darks. None leaves them sound.
FAULTS = {
    "dead": (100, 100, None),
    "zero": (0, 0, 0),
    "stuck": (7000, 7000, None),
    "stuck at the flat's level": (10000, None, None),
    "stuck in the scan alone": (65535, None, None),
    "saturated": (65535, 65535, None),
    "hot": (65535, 65535, 65535),
    "dead in the scan alone": (0, None, None),
}


@pytest.mark.parametrize("noise", [False, True], ids=["exact", "noisy"])
@pytest.mark.parametrize("fault", FAULTS)
def test_bad_pixels_are_filled_and_counted(fault, noise):
    stacks = [noisy(frames(DISC)) if noise else frames(DISC), references(10000), references(100)]
    for stack, value in zip(stacks, FAULTS[fault]):
        if value is not None:
            stack[:, 1:3, 70:72] = value
    assert_correct(volume_of(save(stacks[0], HALF_TURN, *stacks[1:]), *CENTER), air_limit=0.05 if noise else 0.02)
    assert reported("warnings") == ["4 bad pixels (dead, stuck or marked): filled from the neighbours"]


def test_dead_pixels_with_read_noise_and_behind_a_round_sample():
    rod = (0, 0, 40)
    data, flats = frames(MU * chords(disc=rod)), references(10000)
    random = np.random.default_rng(0)
    for stack in data, flats:
        stack[..., 50] = random.integers(96, 105, stack.shape[:2])
        stack[..., 80] = 10000
    assert_correct(volume_of(save(data, flats=flats), *CENTER), rod)
    assert warned("8 bad pixels")


def test_a_column_that_fails_in_dim_light_is_bad_throughout():
    data = frames(DISC)
    data[..., 75] = np.maximum(2.5 * data[..., 75] - 13000, 0)
    assert_correct(volume_of(save(data), *CENTER))
    assert warned("4 bad pixels")


@pytest.mark.parametrize(
    "where, value, in_flats",
    [
        (np.s_[:, 2], 7000, True),
        (np.s_[:, 2], 0, False),
        (np.s_[:, 1], 65535, False),
        (np.s_[..., 100:112], 7000, True),
        (np.s_[..., 127], 65535, False),
        (np.s_[60:, :, 75], 65535, False),
        (np.s_[..., 75], 104 + np.arange(180)[:, None] % 4, False),
        (np.s_[..., 75], 7000 + np.arange(180)[:, None] % 4, False),
    ],
)
def test_stuck_rows_wide_bands_and_pixels_with_read_noise_are_filled(where, value, in_flats):
    data, flats = noisy(frames(DISC)), noisy(references(10000))
    data[where] = value
    if in_flats:
        flats[where] = value
    assert_correct(volume_of(save(data, flats=flats), *CENTER), air_limit=0.06)
    assert warned("bad pixels")


@pytest.mark.parametrize("dtype, mark", [("u4", 2**32 - 1), ("i4", -1), ("i4", -2), ("i4", 2**31 - 1)])
@pytest.mark.parametrize("in_flats", [True, False])
def test_marked_counts_are_no_photons(dtype, mark, in_flats):
    data, flats = (frames(DISC) - 100).astype(dtype), references(9900, dtype=dtype)
    data[:, :, 70:73] = flats[:, :, 70 : 73 if in_flats else 70] = mark
    data[40, 2, 90] = mark
    assert_correct(volume_of(save(data, flats=flats, darks=0 * flats), *CENTER))
    assert warned("12 bad pixels") and warned("1 projection value replaced")


@pytest.mark.parametrize("level, dtype", [(0, "u2"), (65535, "u2"), (2**32 - 1, "u4")])
@pytest.mark.parametrize("options", [(), ("--slices", 7), ("--memory", "1M", "--gpu-memory", "8M")])
def test_a_gap_between_modules_is_filled_from_above_and_below(level, dtype, options):
    mu = MU * np.linspace(1, 1.15, 16)
    data, flats = frames(chords()[:, None] * mu[:, None]).astype(dtype), references(10000, 16, dtype=dtype)
    data[:, 6:9] = flats[:, 6:9] = level
    volume = volume_of(save(data, flats=flats), *CENTER, *options)
    for image, want in zip(volume, mu[7:] if "--slices" in options else mu):
        assert_correct(image[None], mu=want)
    assert reported("warnings") == ["384 bad pixels along rows 6 to 8: filled from the rows above and below"]


@pytest.mark.parametrize("kind", ["counts", "transmission", "attenuation"])
def test_listed_pixels_are_filled_whatever_the_frames_hold(kind):
    faulty = np.repeat(DISC[:, None], 4, axis=1)
    faulty[:, 2, 75] += 0.3
    data = {"counts": frames(faulty), "transmission": np.exp(-faulty), "attenuation": faulty}[kind]
    with open("bad.txt", "w") as file:
        file.write("2 75\n")
    assert_correct(volume_of(save(data), *CENTER, "--input", kind, "--bad-pixels", "bad.txt"))
    assert reported("warnings") == []


def test_pixels_beyond_reach_are_named_and_repairs_can_be_switched_off():
    data, flats = frames(DISC), references(10000)
    data[..., :100] = flats[..., :100] = 100
    volume_of(save(data, flats=flats), *CENTER)
    assert warned(f"{4 * (100 - 64)} bad pixels with no good one within 64 columns")

    data, flats = frames(DISC), references(10000)
    data[..., 70] = flats[..., 70] = 100
    clear = DISC.copy()
    clear[:, 70] = 0
    want = volume_of(save(frames(clear)), *CENTER, "--repair", "off")
    assert error(volume_of(save(data, flats=flats), *CENTER, "--repair", "off"), want) < 1e-5
    assert warned("4 dead pixels")


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_no_photon_counts_as_half_of_one(dtype):
    photons = np.random.default_rng(4).poisson(np.repeat(20 * np.exp(-4 * DISC)[:, None], 4, axis=1))
    want = volume_of(save(np.maximum(photons, 0.5) / 20), *CENTER, "--input", "transmission")
    got = volume_of(save((photons + 100).astype(dtype), flats=references(120)), *CENTER)
    assert error(got, want) < 1e-3
    assert reported("warnings")[0].startswith(f"{(photons == 0).sum()} projection values replaced")


@pytest.mark.parametrize("kind", ["counts", "transmission"])
def test_a_value_that_drops_out_between_lit_ones_is_filled(kind):
    data = frames(DISC) if kind == "counts" else np.repeat(np.exp(-DISC)[:, None], 4, axis=1)
    data[7, :, 70:73] = data[90, :, 0] = data[91, :, 127] = 0
    assert_correct(volume_of(save(data), *CENTER, "--input", kind))
    assert warned("20 projection values replaced")


def test_scaled_floats_get_no_floor():
    data = np.repeat(np.exp(-10 * DISC)[:, None], 4, axis=1).astype("f4")
    scan = save(data, flats=references(1, dtype="f4"), darks=references(0, dtype="f4"))
    assert_correct(volume_of(scan, *CENTER), mu=10 * MU)
    assert reported("warnings") == []


@pytest.mark.parametrize(
    "kind, odd, frame",
    [
        ("dark", [0], 10000),
        ("dark", [2, 3, 4, 5, 6, 7], 10000),
        ("dark", [9], 600),
        ("flat", [0, 1, 2, 3, 4, 5], 100),
        ("flat", [0], 0),
        ("flat", [3], 6000),
        ("dark", [0, 1, 2, 3, 4, 5], 1000),
        ("flat", [0, 1, 2, 3, 4, 5, 6], frames(DISC)[0]),
        ("flat", [8, 9], frames(DISC)[0]),
        ("flat", [4], frames(DISC / 10)[0]),
    ],
)
def test_odd_references_are_left_out(kind, odd, frame):
    stacks = {"flat": noisy(references(10000, count=10)), "dark": references(100, count=10)}
    stacks[kind][odd] = frame
    assert_correct(volume_of(save(frames(DISC), HALF_TURN, *stacks.values()), *CENTER), air_limit=0.03)
    (warning,) = reported("warnings")
    assert warning.startswith(f"{len(odd)} of 10 {kind}s") and f"from 0: {odd[0]}" in warning


def test_a_series_of_flats_that_shows_the_sample_is_left_out():
    with h5py.File(save(frames(DISC)), "a") as file:
        file.move("exchange/data_white", "exchange/data_white_pre")
        file["exchange/data_white_post"] = frames(DISC)[[-1, -1]]
    assert_correct(volume_of("scan.h5", *CENTER))
    assert warned("2 of 6 flats")


@pytest.mark.parametrize(
    "odd, frame",
    [([0], 0), ([179], 100), ([0, 1, 2], 100), ([70, 71, 72, 73], 100), ([9, 120], 10000), ([33], 65535), ([50], None)],
)
def test_odd_projections_are_left_out_and_move_no_centre(odd, frame):
    data = frames(MU * chords(center=66.2))
    data[odd] = 100 + (data[odd] - 100) // 3 if frame is None else frame
    assert_correct(volume_of(save(data)), air_limit=0.04)
    assert reported("center") == pytest.approx(66.2, abs=0.2)
    assert warned(f"{len(odd)} of 180 projections left out") and warned(f"from 0: {odd[0]}")


@pytest.mark.parametrize("kind, blank", [("transmission", 0), ("transmission", np.nan), ("attenuation", 0)])
def test_blank_frames_among_corrected_ones_are_left_out(kind, blank):
    data = np.repeat((DISC if kind == "attenuation" else np.exp(-DISC))[:, None], 4, axis=1)
    data[100:103] = blank
    assert_correct(volume_of(save(data), *CENTER, "--input", kind), air_limit=0.04)
    assert warned("100 to 102")


@pytest.mark.parametrize("odd", [np.s_[60:85], np.s_[1:60:2]])
def test_many_frames_without_the_sample_are_left_out_wherever_it_is(odd):
    data = frames(DISC[:, None] * (np.arange(32) > 24)[:, None])
    data[odd] = 10000
    volume_of(save(data), *CENTER, "--slices", 28)
    assert warned(f"{len(data[odd])} of 180 projections left out")


def test_torn_frames_are_left_out():
    data = frames(DISC)
    data[5::20, :, 64:] = 0
    assert_correct(volume_of(save(data), *CENTER), air_limit=0.04)
    assert warned("9 of 180 projections left out")


def test_a_long_loss_of_beam_is_a_missing_wedge():
    data = frames(DISC)
    data[140:] = 100
    volume_of(save(data), *CENTER)
    assert warned("140 to 179") and warned("a wedge of 40 degrees")


@pytest.mark.parametrize("case", ["plate", "bead", "empty", "thick", "few photons"])
def test_a_clean_scan_loses_nothing(case):
    angles, center = (FULL_TURN[::2], 10) if case == "bead" else (HALF_TURN, 63.5)
    integrals = {
        "plate": DISC + np.minimum(0.3 / np.abs(np.cos(np.radians(HALF_TURN + 0.5))), 8)[:, None],
        "bead": MU * chords(angles, center=center, disc=(60, 0, 3)),
        "empty": 0 * DISC,
        "thick": DISC + MU * chords(disc=(0, 0, 130)),
        "few photons": DISC,
    }[case]
    beam = 60 if case == "few photons" else 60000
    data, flats = frames(integrals, beam=beam), references(100 + beam)
    scan = save(data, angles, flats) if case in ("plate", "bead") else save(noisy(data), angles, noisy(flats))
    got = volume_of(scan, "--center", center)
    assert reported("warnings") == []
    assert np.array_equal(got, volume_of(scan, "--center", center, "--repair", "off", "--normalize", "none"))


@pytest.mark.parametrize("photons, count", [(300, 3), (1000, 20)])
def test_noise_in_a_few_pixels_is_no_shadow_but_a_sample_is(photons, count):
    random, lit = np.random.default_rng(1), np.ones((1, 16))
    darks, options = np.full((2, 1, 16), 100, "u2"), ("--center", 7.5)
    data = (100 + random.poisson(photons * lit, (180, 1, 16))).astype("u2")
    for _ in range(10):
        flats = (100 + random.poisson(photons * lit, (count, 1, 16))).astype("u2")
        volume_of(save(data, HALF_TURN, flats, darks), *options)
        assert reported("warnings") == []
    flats[1, 0, 5:10] = 100 + photons // 10
    volume_of(save(data, HALF_TURN, flats, darks), *options)
    assert warned(f"1 of {count} flats is unlike the others")


@pytest.mark.parametrize("count", [1, 3])
def test_noise_in_a_few_pixels_is_no_shadow_on_a_series_but_a_sample_is(count):
    photons, columns = 100, 8
    random, lit = np.random.default_rng(2), np.ones((1, columns))
    darks, options = np.full((2, 1, columns), 100, "u2"), ("--center", (columns - 1) / 2)
    data = (100 + random.poisson(photons * lit, (180, 1, columns))).astype("u2")

    def warnings_with(before, after):
        with h5py.File(save(data, HALF_TURN, before, darks), "a") as file:
            file.move("exchange/data_white", "exchange/data_white_pre")
            file["exchange/data_white_post"] = after
        volume_of("scan.h5", *options)
        return [warning for warning in reported("warnings") if "unlike the others" in warning]

    for _ in range(10):
        before, after = (100 + random.poisson(photons * lit, (2, count, 1, columns))).astype("u2")
        assert warnings_with(before, after) == []
    after[..., 3:5] = 100 + photons // 10
    assert warnings_with(before, after)[0].startswith(f"{count} of {2 * count} flats")


@pytest.mark.parametrize("beam", [(abs(np.arange(128) - 64) < 56) + 0.02, np.exp(-(np.linspace(-2.8, 2.8, 128) ** 2))])
def test_the_shadow_of_slits_is_no_defect(beam):
    volume_of(save(frames(DISC - np.log(beam)), flats=frames(0 * DISC[:4] - np.log(beam))), *CENTER)
    assert reported("warnings") == []


@pytest.mark.parametrize("size, center", [(96, 54), (128, 58)])
def test_the_rim_of_a_ball_on_the_axis_is_no_stripe(size, center):
    volume_of(phantom("--size", size, "--rows", 32, "--center", center, "--noise"), "--slices", 16)
    assert reported("center") == pytest.approx(center, abs=0.1) and reported("warnings") == []


@pytest.mark.parametrize("columns", [[30], [69], [40, 41, 42], list(range(84, 96))])
@pytest.mark.parametrize("sample", ["disc", "rod"])
def test_strong_stripes_do_not_capture_the_centre(columns, sample):
    discs = [(18, -10, 20)] if sample == "disc" else [(0, 0, 45), (10, 20, 4)]
    integrals = sum(MU / 2 * chords(center=66.2, disc=disc) for disc in discs)
    integrals[:, columns] += 0.8
    volume_of(save(noisy(frames(integrals))))
    assert reported("center") == pytest.approx(66.2, abs=0.3) and not warned("doubtful")


def test_a_stripe_does_not_capture_the_centre_of_a_half_acquisition():
    integrals = sum(MU * chords(FULL_TURN, center=20.4, disc=disc) for disc in [(30, 10, 25), (-8, 5, 6)])
    integrals[:, 70] += 1
    volume_of(save(noisy(frames(integrals)), FULL_TURN))
    assert reported("center") == pytest.approx(20.4, abs=0.3)


def test_a_displaced_first_frame_does_not_move_the_centre():
    data = frames(MU * chords(center=66.2))
    data[0] = np.roll(data[0], 9, axis=1)
    volume_of(save(noisy(data)))
    assert reported("center") == pytest.approx(66.2, abs=0.4)


def test_the_centre_does_not_depend_on_the_budget():
    scan = save(noisy(frames(MU * chords(center=66.2), rows=300)))
    found = set()
    for budget in "2M", "1G":
        volume_of(scan, "--slices", 5, "--memory", budget)
        found.add(reported("center"))
    assert len(found) == 1 and found.pop() == pytest.approx(66.2, abs=0.1)


@pytest.mark.parametrize("seed", range(16))
def test_any_mix_of_defects_gives_the_right_volume(seed):
    random = np.random.default_rng(seed)
    center, angles = random.uniform(58, 69), [HALF_TURN, FULL_TURN[::2], random.permutation(HALF_TURN)][seed % 3]
    stacks = [noisy(frames(MU * chords(angles, center=center)), seed), noisy(references(10000, count=8), seed)]
    stacks.append(references(100, count=8))
    for column in random.choice(np.arange(4, 124, 6), 3, replace=False):
        for stack, value in zip(stacks, FAULTS[random.choice(list(FAULTS))]):
            if value is not None:
                stack[..., column] = value
    lost = sorted(random.choice(180, 2, replace=False))
    stacks[0][lost] = random.choice([0, 100])
    stacks[1][random.integers(8)] = stacks[0][random.integers(180)]
    stacks[2][random.integers(8)] = 10000
    assert_correct(volume_of(save(stacks[0], angles, *stacks[1:])), air_limit=0.08)
    assert reported("center") == pytest.approx(center, abs=0.25)
    assert warned("bad pixels") and warned("1 of 8 flats") and warned("1 of 8 darks") and warned(f"from 0: {lost[0]}")
