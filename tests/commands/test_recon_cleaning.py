"""Rings, zingers and phase retrieval, against analytic objects."""

import os
from pathlib import Path

import numpy as np
import pytest
from discs import chords, coordinates, disc_scan, error, frames, phantom, save, volume_of
from support import CENTER, assert_refused


def striped():
    """Line integrals, and transmissions with faint gain errors everywhere, a stuck column and a wide band."""
    random = np.random.default_rng(4)
    angles = np.arange(360) / 2
    clean = sum(0.002 * chords(angles, 400, 199.5, disc) for disc in [(30, -20, 150), (60, 40, 30), (-70, -50, 25)])
    gains = 1 + 0.01 * random.standard_normal(400)
    gains[110:120] *= 0.85
    damaged = np.exp(-clean) * gains * (1 + 0.002 * random.standard_normal(clean.shape))
    damaged[:, 260] = 0.9
    return angles, clean, damaged


@pytest.mark.parametrize("kind", ["transmission", "attenuation"])
def test_vo_removes_rings_of_every_kind(kind):
    angles, clean, damaged = striped()
    call = "--center", 199.5, "--input"
    want = volume_of(save(clean[:, None].astype("f4"), angles), *call, "attenuation")
    scan = save((damaged if kind == "transmission" else -np.log(damaged))[:, None].astype("f4"), angles)
    assert error(volume_of(scan, *call, kind, "--stripes", "vo"), want) < 0.2 * error(
        volume_of(scan, *call, kind), want
    )


@pytest.mark.parametrize("kind", ["transmission", "attenuation"])
def test_wavelets_remove_the_rings_of_gain_noise_and_keep_the_sample(kind):
    angles, clean, _ = striped()
    noisy = clean + 0.01 * np.random.default_rng(5).standard_normal(400)

    def volume(integrals, *options):
        values = np.exp(-integrals) if kind == "transmission" else integrals
        return volume_of(save(values[:, None].astype("f4"), angles), "--center", 199.5, "--input", kind, *options)

    want, treated = volume(clean), volume(clean, "--stripes", "wavelet")
    rings, left = volume(noisy) - want, volume(noisy, "--stripes", "wavelet") - treated
    # Four levels leave the lowest sixteenth of the band. That is a quarter of white stripes, and less of their rings,
    # since the ramp filter favours the rest.
    assert np.linalg.norm(left) < np.linalg.norm(rings) / 5
    assert error(treated, want) < np.linalg.norm(rings) / np.linalg.norm(want) / 3


def test_zingers_go_and_dark_spots_stay():
    data = frames(0.002 * chords(disc=(0, 0, 100)), rows=6)
    data[11, 3, 40] = 3000
    want = volume_of(save(data), *CENTER)
    data[30, 0, 0] = data[77, 3, 64] = data[150, 5, 100] = 60000
    assert error(volume_of(save(data), *CENTER, "--zingers", 0.05), want) < 2e-3


PHYSICS = "--paganin", 20, "--energy", 20, "--distance", 0.02, "--pixel-size", 1


def test_paganin_undoes_the_fringes():
    size = "--size", 96, "--rows", 40
    want = volume_of(phantom(*size), "--center", 47.5)[12:-12]
    fringed = phantom(*size, *PHYSICS), "--center", 47.5, "--units", "pixel"
    assert error(volume_of(*fringed)[12:-12], want) > 0.5
    assert error(volume_of(*fringed, "--paganin", 20)[12:-12], want) < 0.12


def test_missing_physics_is_refused_with_its_flags():
    assert_refused("hst-recon", disc_scan(), "--paganin", 9, "--energy", 20, saying=["--distance", "--pixel-size"])
    assert_refused("hst-recon", "scan.h5", "--units", "cm", saying=["--pixel-size"])
    assert_refused("hst-recon", "scan.h5", *PHYSICS, "--distance", 5000, saying=["--distance", "5000"])


@pytest.mark.parametrize(
    "geometry", [(), ("--roll", 2), ("--tilt", 25), ("--tilt", -15, "--roll", 1, "--bin", 2)], ids=str
)
@pytest.mark.parametrize("method", ["vo", "wavelet"])
def test_every_stage_together_does_not_depend_on_the_budget(geometry, method):
    scan = phantom("--size", 64, "--rows", 96, "--range", 360, "--projections", 200, "--noise", "--stripes", 0.05)
    call = scan, "--center", 31.5, *geometry, "--zingers", 0.05, "--stripes", method, *PHYSICS, "--unsharp", "0.5,1"
    assert error(volume_of(*call, "--memory", "4M", "--gpu-memory", "4M"), volume_of(*call)) < 2e-3


@pytest.mark.skipif(not os.environ.get("HST_TEST_DATA"), reason="HST_TEST_DATA is not set")
def test_real_rings_near_the_axis_do_not_pass_for_a_wall():
    scan = Path(os.environ["HST_TEST_DATA"], "sinograms/dls_i12_dendrite.h5")
    x, y = coordinates(1260)

    def ring(*options):
        """It is 28 pixels below the axis, in even metal."""
        image = volume_of(scan, "--input", "attenuation", "--center", 629.5, *options)[0]
        on, beside = (image[(abs(np.hypot(x, y) - radius) < 3) & (y < -5)].mean() for radius in (28, 38))
        return on - beside

    assert abs(ring("--stripes", "vo")) < ring() / 2
