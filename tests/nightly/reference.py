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
    source: float = np.inf  # In pixels.
    pitch: float = 0

    @property
    def shape(self):
        return int(np.ceil(self.rows / cos_sin(self.tilt)[0] + abs(self.pitch) - 1e-9)), self.columns, self.columns

    @property
    def step(self):
        return np.ptp(self.angles) / (len(self.angles) - 1)

    def options(self):
        geometry = "--center", self.center, "--tilt", self.tilt, "--roll", self.roll, "--half-acquisition", "off"
        if np.isfinite(self.source):
            geometry += "--source-distance", self.source * 1e-6, "--pixel-size", 1, "--rotation", "forward"
        if self.pitch:
            geometry += "--pitch", self.pitch, "--depth", self.shape[0]
        return *geometry, "--filter", self.window, "--padding", self.padding, "--units", "pixel"

    @property
    def is_level(self):
        return self.tilt == 0 and np.isinf(self.source)

    def upright_pixels(self):
        """Distances across and along the axis of the columns and rows of a detector that holds the rolled one."""
        a, b = np.arange(self.columns) - self.center, np.arange(self.rows) - (self.rows - 1) / 2
        if self.roll == 0:
            return a, b
        cos, sin = cos_sin(self.roll)

        def covering(own, places):
            return own[0] + np.arange(np.floor(places.min() - own[0] + 1e-9), np.ceil(places.max() - own[0] - 1e-9) + 1)

        across, along = np.add.outer(a * cos, b * sin), np.add.outer(-a * sin, b * cos)
        return covering(a, across), b if self.is_level and not self.pitch else covering(b, along)

    def along_scan(self, angle):
        """Degrees from half a step before the least angle, and to half a step after the greatest."""
        return angle - self.angles.min() + self.step / 2, self.angles.max() + self.step / 2 - angle

    def cone_weights(self, angle, a, b):
        if np.isinf(self.source):
            return 1
        weights = 1 / np.sqrt(1 + (a**2 + b[:, None] ** 2) / self.source**2)
        spare, fan = sum(self.along_scan(angle)) - 180, 2 * np.degrees(np.arctan(a / self.source))
        if self.pitch or spare > 179:
            return weights
        for distance, twice in zip(self.along_scan(angle), (spare + fan, spare - fan)):
            weights = weights * np.sin(np.pi / 2 * distance / np.maximum(twice, distance)) ** 2
        return 2 * weights

    def seen_at(self, angle, x, y, z):
        """Distances across and along the upright axis on the detector, and the magnification."""
        (cos, sin), (cos_tilt, sin_tilt) = cos_sin(angle), cos_sin(self.tilt)
        if self.is_level and not self.pitch:
            return x * cos + y * sin, z, 1
        along, z = y * cos - x * sin, z + self.pitch * (angle - (self.angles.min() + self.angles.max()) / 2) / 360
        scale = 1 / (1 + (along * cos_tilt - z * sin_tilt) / self.source)
        return scale * (x * cos + y * sin), scale * (along * sin_tilt + z * cos_tilt), scale

    def share(self, angle, x, y, z):
        """Of a view of a helix of more than a turn and 20 degrees, times 2."""
        (cos, sin), longer = cos_sin(self.roll), max(self.center, self.columns - 1 - self.center)
        half = ((self.rows - 1) / 2 - abs(sin) * longer) / cos

        def window(at):
            inside = ((half - np.abs(self.seen_at(at, x, y, z)[1])) / (0.3 * half)).clip(0, 1)
            return inside**2 * (3 - 2 * inside) * (np.minimum(*self.along_scan(at)) / 20).clip(0, 1)

        reach = int(np.ptp(self.angles) // 360) + 2
        opposite = angle + 180 - 2 * np.degrees(np.arctan(self.seen_at(angle, x, y, z)[0] / self.source))
        same, other = (sum(window(at + 360 * turn) for turn in range(-reach, reach)) for at in (angle, opposite))
        if self.tilt:
            return window(angle) / np.maximum(same, 1e-3)
        enough = 0.3 if np.isfinite(self.source) else 1e6
        both = np.maximum(same.clip(0, enough) + other.clip(0, enough), 1e-3)
        return 2 * window(angle) * enough / np.maximum(same, enough) / both

    def filtered(self, image, angle, a, b):
        if self.roll == 0:
            return ramp_filtered(image * self.cone_weights(angle, a, b), self.window, self.padding)
        cos, sin = cos_sin(self.roll)
        u, v = self.center + a * cos - b[:, None] * sin, (self.rows - 1) / 2 + a * sin + b[:, None] * cos
        seen = sampled(np.ones_like(image), u, v)
        turned = interpolated(image, u, v, catmull_rom, 2) * (seen if self.padding == "zero" else 1)
        return ramp_filtered(turned * self.cone_weights(angle, a, b), self.window, self.padding) * seen

    def volume(self, projections, part=np.s_[:, :, :]):
        """That part of the volume. `projections` gives the attenuation of each in turn."""
        s, i, j = (np.arange(size)[cut] - (size - 1) / 2 for size, cut in zip(self.shape, part))
        z, y, x = s[:, None, None], -i[:, None], j
        (a, b), total = self.upright_pixels(), 0
        # In plain tomography, a slice needs only its own row.
        rows = part[0] if self.is_level and self.roll == self.pitch == 0 else slice(None)
        taken = range(len(b))[rows]
        for image, angle in zip(projections, self.angles):
            across, up, scale = self.seen_at(angle, x, y, z)
            filtered = self.filtered(np.asarray(image[rows], "f8"), angle, a, b)
            weight = scale**2 * (self.share(angle, x, y, z) if self.pitch else 1)
            total = total + weight * sampled(filtered, across - a[0], (up - b[0] - taken.start) / taken.step)
        each = np.pi / len(self.angles) if np.isinf(self.source) and not self.pitch else np.radians(self.step) / 2
        return total * cos_sin(self.tilt)[0] * each
