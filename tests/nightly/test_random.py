"""Random shapes, geometries, methods and budgets. A case depends only on the seed and its own number."""

import re
from random import Random

import numpy as np
from reference import WINDOWS, Setup
from scans import attenuation, even_angles, reconstruct, save
from support import DEVICE

MOST_UPDATES = 3_000_000  # The reference is slow.


def random_size(random, low, high):
    """Any magnitude, and often next to a whole number of warps or tiles."""
    size = round(low * (high / low) ** random.random())
    return min(max(round(size / 16) * 16 + random.randint(-1, 1) if random.random() < 0.4 else size, low), high)


def random_setup(random, tilted, rolled):
    columns, rows = random_size(random, 9, 260), random_size(random, 6 if tilted or rolled else 1, 140)
    count = random_size(random, 12, min(400, MOST_UPDATES // (columns * rows)))
    count -= count % random.choice([1, 2, 4])  # Then projections can share texels.
    span = random.choice([-1, 1]) * (360 if tilted else random.choice([180, 360]))
    angles = list(random.choice([0, random.uniform(-400, 400)]) + even_angles(count, span))
    if random.random() < 0.3:
        random.shuffle(angles)
    tilt, roll = (random.choice([-1, 1]) * round(random.uniform(1, most), 2) for most in (50, 8))
    center = round(random.uniform(0.3, 0.7) * (columns - 1), random.choice([0, 2]))
    method = random.choice(list(WINDOWS)), random.choice(["edge", "zero"])
    return Setup(rows, columns, np.array(angles), center, tilt * tilted, roll * rolled, *method)


def with_random_beam(random, setup, cone, helix):
    """The angles begin where they did, and go on as far as the geometry asks."""
    if not cone and not helix:
        return setup
    count = max(len(setup.angles), 24)
    setup.tilt /= 3
    if helix:
        setup.rows, setup.roll = max(setup.rows, 12), setup.roll * min(setup.rows / setup.columns, 1)
        setup.pitch = round(random.choice([-1, 1]) * random.uniform(0.1, 0.6 if setup.tilt else 1.1) * setup.rows, 2)
    if cone:
        setup.source = round(random.uniform(1.5, 5) * max(setup.rows + abs(setup.pitch), setup.columns))
    span = random.uniform(450, 900) if helix else random.choice([360, 360, random.uniform(220, 300)])
    setup.angles = setup.angles[0] + even_angles(count, random.choice([-1, 1]) * span)
    return setup


def random_part(random, setup):
    depth, side, _ = setup.shape
    rows = columns = slice(0, side)
    if random.random() < 0.4 or side**2 * len(setup.angles) > MOST_UPDATES:
        reach = min(side // 2, 40)
        rows, columns = (
            slice(side // 2 - random.randint(2, reach), side // 2 + random.randint(2, reach)) for _ in range(2)
        )
    first = random.choice([0, random.randint(0, depth // 2)])
    return slice(first, depth, random.choice([1, 1, 1, 2, 11])), rows, columns


def random_method(random, projector):
    budget = int(2 ** random.uniform(19, 25))
    choices = {
        "--projector": projector,
        "--burst": random.choice([None, 1, 2, 4, 8, 16, random.randint(3, 300)]) if projector == "texture" else None,
        "--fft-layout": random.choice(["interleaved", "planar"]),
        "--threads": random.randint(1, 5),
        "--memory" if DEVICE == "cpu" else "--gpu-memory": random.choice([None, budget, budget]),
    }
    return {option: value for option, value in choices.items() if value is not None}


def test_case(seed_and_number, assert_close):
    seed, number = seed_and_number
    random = Random(f"{seed}:{number}")
    # Any twelve cases in a row pair each projector with each kind of geometry.
    setup = random_setup(random, tilted=number % 4 == 1 or number % 8 == 3, rolled=number % 4 >= 2)
    # And the next twelve do so for a cone, then for a helix, and then for both.
    setup = with_random_beam(random, setup, cone=number // 12 % 2, helix=number // 24 % 2)
    part = slices, rows, columns = random_part(random, setup)
    projector = ["tensor" if setup.is_level else "auto", "texture", "exact"][number % 3]
    method = random_method(random, "exact" if DEVICE == "cpu" else projector)

    # White noise is the worst case for interpolation, and hides no shift.
    noise, frame = np.random.default_rng(random.getrandbits(64)), (setup.rows, setup.columns)
    kind = random.choice(["u2", "u4", "f4"])
    counts, flats, darks = (
        noise.uniform(low, high, (frames, *frame)).astype(kind)
        for low, high, frames in ((4000, 30000, len(setup.angles)), (30000, 34000, 3), (90, 110, 2))
    )
    if min(setup.rows, 4) * setup.columns < 200:  # So little noise has a mean that jumps, as a bad frame's does.
        method["--repair"] = "off"
    scan = save(counts, setup.angles, data_white=flats, data_dark=darks)

    def options():
        region = "--region", f"{rows.start}:{rows.stop},{columns.start}:{columns.stop}"
        cut = "--slices", f"{slices.start}:{slices.stop}:{slices.step}", *region
        return *setup.options(), *cut, *(word for pair in method.items() for word in pair)

    try:
        got, report = reconstruct(scan, *options())
    except AssertionError as refusal:
        # A budget that is too small gives way to one just above what hst-recon says it needs.
        if not (needed := re.search(r"\((\d+) bytes\) of (host|GPU) memory", str(refusal))):
            raise
        method["--memory" if needed[2] == "host" else "--gpu-memory"] = int(needed[1]) * 3 // 2
        got, report = reconstruct(scan, *options())

    # All slices are made, and as many as time allows are compared, down to the last.
    stride = -(-got.size * len(setup.angles) * (8 if setup.pitch else 1) // MOST_UPDATES)
    stride = min(stride, max(len(got) // 2, 1))  # A helix may not reach the last, so a middle one is among them.
    first = (len(got) - 1) % stride
    part = slice(slices.start + first * slices.step, slices.stop, slices.step * stride), *part[1:]
    note = f"{counts.shape} {kind}: {' '.join(map(str, options()))}\nagain: tools/nightly --replay {seed}:{number}"
    assert_close(got[first::stride], setup.volume(attenuation(counts, flats, darks), part), report["projector"], note)
