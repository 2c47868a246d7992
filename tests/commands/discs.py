"""Scans of a disc at any angles and geometry, and the checks of what they reconstruct to."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import DISC_X, DISC_Y, MU, RADIUS, read_volume, recon, run

HALF_TURN, FULL_TURN = np.arange(180.0), np.arange(360.0)


def chords(angles=HALF_TURN, columns=128, center=63.5, disc=(DISC_X, DISC_Y, RADIUS)):
    """Path lengths through a disc, averaged over each pixel, as [angle, column]."""
    turn = np.radians(angles)[:, None, None]
    across = np.arange(columns)[:, None] + np.linspace(-0.45, 0.45, 10) - center
    across = across - disc[0] * np.cos(turn) - disc[1] * np.sin(turn)
    return 2 * np.sqrt(np.clip(disc[2] ** 2 - across**2, 0, None)).mean(axis=2)


def frames(integrals, rows=4, beam=9900):
    if integrals.ndim == 2:
        integrals = np.repeat(integrals[:, None], rows, axis=1)
    return (100 + beam * np.exp(-integrals)).round().astype("u2")


def save(data, angles=HALF_TURN, flats=None, darks=None, name="scan.h5"):
    with h5py.File(name, "w") as file:
        file["exchange/data"], file["exchange/theta"] = data, angles
        for key, given, level in ("white", flats, 10000), ("dark", darks, 100):
            file[f"exchange/data_{key}"] = np.full((4, *data.shape[1:]), level, "u2") if given is None else given
    return name


def disc_scan(angles=HALF_TURN, rows=4, **geometry):
    return save(frames(MU * chords(angles, **geometry), rows), angles)


def volume_of(scan, *options):
    recon(scan, "-o", "out.h5", "--overwrite", "--report", "report.json", *options)
    return read_volume("out.h5")


def reported(key):
    return json.loads(Path("report.json").read_text())[key]


def warned(word):
    return any(word in warning for warning in reported("warnings"))


def coordinates(size, pixel=1):
    row, column = (np.mgrid[:size, :size] - (size - 1) / 2) * pixel
    return column, -row


def assert_correct(volume, disc=(DISC_X, DISC_Y, RADIUS), pixel=1, mu=MU, air_limit=0.02):
    x, y = coordinates(volume.shape[-1], pixel)
    distance = np.hypot(x - disc[0], y - disc[1])
    air = (distance > disc[2] + 3 * pixel) & (np.hypot(x, y) < x.max() - 4 * pixel)
    assert np.isfinite(volume).all()
    for image in volume / mu:
        assert image[distance < disc[2] - 3 * pixel].mean() == pytest.approx(1, abs=0.01)
        assert np.hypot(x[image > 0.5].mean() - disc[0], y[image > 0.5].mean() - disc[1]) < 0.2 * pixel
        assert not air.any() or np.sqrt(np.mean(image[air] ** 2)) < air_limit


def assert_same(got, want):
    x, y = coordinates(want.shape[-1])
    assert got.shape == want.shape
    assert np.abs(got - want)[:, np.hypot(x, y) < x.max()].max() < 0.01 * MU


def error(got, want):
    assert got.shape == want.shape
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def phantom(*options, name="phantom.h5"):
    run("hst-phantom", "-o", name, "--overwrite", *options)
    return name


DISC = MU * chords()


def references(level, rows=4, count=4, dtype="u2"):
    return np.full((count, rows, 128), level, dtype)


def noisy(data, seed=1):
    return (100 + np.random.default_rng(seed).poisson(data.astype("f8") - 100)).astype("u2")
