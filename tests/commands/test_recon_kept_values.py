"""Blending, ring removal and phase retrieval keep the sample's values."""

import numpy as np
import pytest
from discs import (
    FULL_TURN,
    HALF_TURN,
    chords,
    coordinates,
    frames,
    noisy,
    save,
    volume_of,
    warned,
)
from support import CENTER, MU, recon


@pytest.mark.parametrize("center", [54.5, 72.5])
def test_a_sample_that_passes_one_edge_is_blended(center):
    scan = save(noisy(frames(MU / 4 * chords(FULL_TURN, center=center, disc=(0, 0, 68)))), FULL_TURN)
    assert "--half-acquisition on" in recon(scan, "--center", center, "-o", "told.h5").stderr
    image, radius = volume_of(scan, "--center", center).mean(axis=0), np.hypot(*coordinates(128))
    assert [image[radius // 8 == ring].mean() for ring in range(8)] == pytest.approx([MU / 4] * 8, rel=0.02)

    scan = save(noisy(frames(MU * chords(FULL_TURN, center=center, disc=(0, 0, 52)))), FULL_TURN)
    inside = volume_of(scan, "--center", center)
    assert np.array_equal(inside, volume_of(scan, "--center", center, "--half-acquisition", "off"))


def capillary(offset, angles=HALF_TURN, center=63.5):
    """A tube with a grain in it, and 2 % of gain noise. Gives the scan and the tube's wall in a slice."""
    parts = [(1, (*offset, 56)), (-1, (*offset, 50)), (0.3, (*offset, 50)), (1, (15, 12, 9))]
    integrals = sum(sign * MU / 2 * chords(angles, center=center, disc=disc) for sign, disc in parts)
    gains = 1 + 0.02 * np.random.default_rng(6).normal(size=(4, 128))
    return save(noisy(frames(integrals[:, None] - np.log(gains))), angles)


@pytest.mark.parametrize(
    "offset, angles, center", [((0, 0), HALF_TURN, 63.5), ((2, 1), HALF_TURN, 63.5), ((0, 1), FULL_TURN, 30)]
)
def test_vo_keeps_a_wall_and_wavelet_says_that_it_does_not(offset, angles, center):
    scan = capillary(offset, angles, center)
    rough, smooth = (volume_of(scan, "--center", center, "--stripes", method) for method in ("none", "vo"))
    x, y = coordinates(smooth.shape[-1])
    radius = np.hypot(x - offset[0], y - offset[1])
    assert smooth[:, abs(radius - 53) < 1].mean() == pytest.approx(MU / 2, rel=0.1) and not warned("ring removal")
    filling = (radius < 45) & (np.hypot(x - 15, y - 12) > 12)
    assert smooth[:, filling].mean() == pytest.approx(0.15 * MU, rel=0.1)
    assert smooth[:, filling].std() < 0.7 * rough[:, filling].std()
    volume_of(scan, "--center", center, "--stripes", "wavelet")
    assert warned("ring removal")


def test_paganin_keeps_the_mass_on_a_short_detector():
    """The filter's gain at frequency 0 is 1, so it only spreads a faint disc from the middle rows over all."""
    mu = MU / 50 * (abs(np.arange(12) - 5.5) < 3)
    scan = save(np.exp(-chords()[:, None] * mu[:, None]))
    physics = "--paganin", 100, "--energy", 20, "--distance", 0.05, "--pixel-size", 1, "--units", "pixel"
    volume = volume_of(scan, *CENTER, "--input", "transmission", *physics)
    assert volume[:, np.hypot(*coordinates(128)) < 62].sum() == pytest.approx(mu.sum() * np.pi * 20**2, rel=0.02)
