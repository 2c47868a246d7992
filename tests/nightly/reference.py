"""Filtered backprojection in double precision, for evenly spread angles, one projection at a time."""

import itertools
from dataclasses import dataclass

import numpy as np

WINDOWS = {
    "ramp": np.ones_like,
    "shepp-logan": lambda x: np.sinc(x / 2),
    "cosine": lambda x: np.cos(np.pi * x / 2),
    "hamming": lambda x: 0.54 + 0.46 * np.cos(np.pi * x),
    "hann": lambda x: np.cos(np.pi * x / 2) ** 2,
}


def fft_length(columns):
    """The first even number from twice the width on that has no prime factor above 5."""
    return next(n for n in itertools.count(2 * columns, 2) if 30**20 % n == 0)


def ramp_filtered(image, window, padding):
    columns, length = image.shape[1], fft_length(image.shape[1])
    distance = np.abs(np.fft.fftfreq(length, 1 / length)).round()
    kernel = np.where(distance == 0, 0.25, -(distance % 2) / (np.pi * np.maximum(distance, 1)) ** 2)
    response = np.fft.rfft(kernel).real * WINDOWS[window](2 * np.fft.rfftfreq(length))
    before = length - (columns + length) // 2
    padded = np.pad(image, ((0, 0), (before, length - columns - before)), "edge" if padding == "edge" else "constant")
    return np.fft.irfft(np.fft.rfft(padded) * response)[:, before : before + columns]


def linear(distance):
    return 1 - distance


def catmull_rom(d):
    return np.where(d < 1, 1.5 * d**3 - 2.5 * d**2 + 1, -0.5 * d**3 + 2.5 * d**2 - 4 * d + 2)


def interpolated(image, u, v, kernel=linear, reach=1):
    """Beyond the image, its edge continues."""
    total = 0
    for i, j in itertools.product(range(1 - reach, 1 + reach), repeat=2):
        row, column = np.floor(v).astype(int) + i, np.floor(u).astype(int) + j
        values = image[row.clip(0, image.shape[0] - 1), column.clip(0, image.shape[1] - 1)]
        total = total + values * kernel(np.abs(v - row)) * kernel(np.abs(u - column))
    return total


def sampled(image, u, v):
    """Bilinear, and zero beyond the image."""
    return interpolated(np.pad(image, 1), u + 1, v + 1)


def cos_sin(degrees):
    return np.cos(np.radians(degrees)), np.sin(np.radians(degrees))


@dataclass
class Setup:
    rows: int
    columns: int
    angles: np.ndarray
    center: float
    tilt: float = 0
    roll: float = 0
    window: str = "ramp"
    padding: str = "edge"

    @property
    def shape(self):
        return int(np.ceil(self.rows / cos_sin(self.tilt)[0] - 1e-9)), self.columns, self.columns

    def options(self):
        geometry = "--center", self.center, "--tilt", self.tilt, "--roll", self.roll, "--half-acquisition", "off"
        return *geometry, "--filter", self.window, "--padding", self.padding, "--units", "pixel"

    def upright_pixels(self):
        """Distances across and along the axis of the columns and rows of a detector that holds the rolled one."""
        a, b = np.arange(self.columns) - self.center, np.arange(self.rows) - (self.rows - 1) / 2
        if self.roll == 0:
            return a, b
        cos, sin = cos_sin(self.roll)

        def covering(own, places):
            return own[0] + np.arange(np.floor(places.min() - own[0] + 1e-9), np.ceil(places.max() - own[0] - 1e-9) + 1)

        across, along = np.add.outer(a * cos, b * sin), np.add.outer(-a * sin, b * cos)
        return covering(a, across), covering(b, along) if self.tilt else b

    def filtered(self, image, a, b):
        if self.roll == 0:
            return ramp_filtered(image, self.window, self.padding)
        cos, sin = cos_sin(self.roll)
        u, v = self.center + a * cos - b[:, None] * sin, (self.rows - 1) / 2 + a * sin + b[:, None] * cos
        seen = sampled(np.ones_like(image), u, v)
        turned = interpolated(image, u, v, catmull_rom, 2) * (seen if self.padding == "zero" else 1)
        return ramp_filtered(turned, self.window, self.padding) * seen

    def volume(self, projections, part=np.s_[:, :, :]):
        """That part of the volume. `projections` gives the attenuation of each in turn."""
        s, i, j = (np.arange(size)[cut] - (size - 1) / 2 for size, cut in zip(self.shape, part))
        z, y, x = s[:, None, None], -i[:, None], j
        (a, b), (cos_tilt, sin_tilt), total = self.upright_pixels(), cos_sin(self.tilt), 0
        # Without tilt or roll, a slice needs only its own row.
        rows = part[0] if self.tilt == self.roll == 0 else slice(None)
        for image, cos, sin in zip(projections, *cos_sin(self.angles)):
            row = (y * cos - x * sin) * sin_tilt + z * cos_tilt - b[0]
            row = (row - range(len(b))[rows].start) / range(len(b))[rows].step if self.roll == 0 else row
            filtered = self.filtered(np.asarray(image[rows], "f8"), a, b)
            total = total + sampled(filtered, x * cos + y * sin - a[0], row)
        return total * cos_tilt * np.pi / len(self.angles)
