"""Gaussian blobs seen through cones and helices, by following each ray from the source to its pixel."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np
from support import read_volume, recon

PIXEL_UM = 100


def scattered(count=30, reach=30, height=7, seed=1):
    """Rows of x, y, z, sigma and peak."""
    random = np.random.default_rng(seed)
    radius, angle = reach * np.sqrt(random.random(count)), random.uniform(0, 2 * np.pi, count)
    others = (random.uniform(low, high, count) for low, high in ((-height, height), (2, 3.2), (0.01, 0.04)))
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), *others], axis=1)


def turn_about(axis, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    one, other = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[np.ix_([one, other], [one, other])] = [[cos, -sin], [sin, cos]]
    return matrix


@dataclass
class Cone:
    """The beam runs along y. Lengths are pixels at the sample."""

    angles: np.ndarray = field(default_factory=lambda: np.arange(0, 360, 2.0))
    blobs: np.ndarray = field(default_factory=scattered)
    rows: int = 40
    columns: int = 88
    center: float = 45.2
    center_row: float | None = None
    source: float | None = 180
    pitch: float = 0
    tilt: float = 0
    roll: float = 0
    shifts: np.ndarray | None = None  # Of each projection, towards higher columns and rows.

    def pixels_and_rays(self, shift=(0, 0)):
        middle_row = (self.rows - 1) / 2 if self.center_row is None else self.center_row
        up, across = np.meshgrid(
            np.arange(self.rows) - middle_row - shift[1],
            np.arange(self.columns) - self.center - shift[0],
            indexing="ij",
        )
        pixels = np.stack([across, 0 * up, up], axis=-1) @ turn_about(1, self.roll).T
        rays = pixels + [0, self.source or 1e12, 0]
        return pixels, rays / np.linalg.norm(rays, axis=-1, keepdims=True)

    def paths(self):
        pixels, rays = self.pixels_and_rays()
        lifts = self.pitch * (self.angles - (self.angles.min() + self.angles.max()) / 2) / 360
        paths = np.empty((len(self.angles), self.rows, self.columns))
        sigma, peak = self.blobs[:, 3:].T
        for k, angle in enumerate(self.angles):
            if self.shifts is not None:
                pixels, rays = self.pixels_and_rays(self.shifts[k])
            places = (self.blobs[:, :3] + [0, 0, lifts[k]]) @ (turn_about(0, self.tilt) @ turn_about(2, -angle)).T
            near = np.abs(places[:, 2]) < self.rows + 20
            # The square of each ray's distance from each blob.
            along = rays @ places[near].T - (rays * pixels).sum(-1, keepdims=True)
            misses = (places[near] ** 2).sum(-1) - 2 * pixels @ places[near].T + (pixels**2).sum(-1, keepdims=True)
            misses -= along**2
            paths[k] = np.exp(-misses / (2 * sigma[near] ** 2)) @ (peak * sigma)[near] * np.sqrt(2 * np.pi)
        return paths

    def write(self, labels=None, photons=None, harm=lambda counts: None):
        """`labels` are the angles that the file states."""
        counts = 30000 * np.exp(-self.paths())
        if photons:
            counts = np.random.default_rng(0).poisson(counts * photons / 30000) * 30000 / photons
        harm(counts)
        with h5py.File("scan.h5", "w") as file:
            file["exchange/data"] = (100 + counts).round().clip(0, 65535).astype("u2")
            file["exchange/data_white"] = np.full((2, self.rows, self.columns), 30100, "u2")
            file["exchange/data_dark"] = np.full((2, self.rows, self.columns), 100, "u2")
            file["exchange/theta"] = self.angles if labels is None else labels
        return "scan.h5"

    def beam(self):
        """The options that the frames cannot tell."""
        cone = ("--source-distance", self.source * PIXEL_UM * 1e-6, "--pixel-size", PIXEL_UM) if self.source else ()
        row = () if self.center_row is None else ("--center-row", self.center_row)
        return *cone, *row, "--pitch", self.pitch, "--tilt", self.tilt, "--units", "pixel"

    def options(self):
        return *self.beam(), "--center", self.center, "--roll", self.roll

    def error(self, volume, bin=1, radius=38):
        """Relative to the blobs, near the axis."""
        z, y, x = (bin * (np.arange(size) - (size - 1) / 2) for size in volume.shape)
        truth = sum(
            peak * np.einsum("i,j,k", *(np.exp(-(d**2) / (2 * sigma**2)) for d in (z - c, y + b, x - a)))
            for a, b, c, sigma, peak in self.blobs
        )
        inside = np.hypot(y[:, None], x) < radius
        return np.linalg.norm((volume - truth)[:, inside]) / np.linalg.norm(truth[:, inside])


def helix(**changes):
    tall = {"angles": np.arange(0, 1440, 3.0), "blobs": scattered(50, height=36), "rows": 24, "pitch": 15}
    return Cone(**{**tall, **changes})


def volume_of(*options, warning=None):
    """The volume and the report of a run that warns of nothing, or only of that."""
    recon(*options, "-o", "out.h5", "--overwrite", "--report", "report.json")
    report = json.loads(Path("report.json").read_text())
    assert [warning in text for text in report["warnings"]] == [True] if warning else report["warnings"] == [], report[
        "warnings"
    ]
    return read_volume("out.h5"), report
