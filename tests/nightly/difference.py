"""A picture of where a volume differs from its reference."""

import struct
import zlib

import numpy as np

YELLOW, WHITE = (1, 0.85, 0), (1, 1, 1)


def write_png(path, rgb):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", rgb.shape[1], rgb.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rgb))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b""))


def draw_difference(path, got, want):
    """The worst slice of each, on one grey scale, and their difference in red and blue."""
    errors = np.where(np.isfinite(got), got - want, np.inf)
    worst = (errors**2).sum(axis=(1, 2)).argmax()
    got, want, broken = got[worst].astype("f8"), want[worst], ~np.isfinite(got[worst])
    error = np.where(broken, 0, errors[worst])
    error = (error / (np.abs(error).max() or 1))[..., None]
    panels = [np.repeat((image[..., None] - want.min()) / (np.ptp(want) or 1), 3, axis=2) for image in (got, want)]
    panels.append(1 - np.abs(error) * np.where(error > 0, (0, 1, 1), (1, 1, 0)))
    panels[0][broken] = panels[2][broken] = YELLOW
    gap = np.full((len(want), 1 + want.shape[1] // 40, 3), WHITE)
    write_png(path, (255 * np.hstack([panels[0], gap, panels[1], gap, panels[2]]).clip(0, 1)).round().astype("u1"))
