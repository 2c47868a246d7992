"""Reconstructs a rod from arrays: first as a whole scan, then live."""

import hst
import numpy as np

angles = np.arange(180.0)
shadow = 66 + 18 * np.cos(np.radians(angles)) - 10 * np.sin(np.radians(angles))
path = 2 * np.sqrt(np.maximum(20**2 - (np.arange(129) - shadow[:, None]) ** 2, 0))
counts = np.repeat(np.round(40000 * np.exp(-0.02 * path))[:, None], 8, axis=1).astype(np.uint16)
flat, dark = np.full((8, 129), 40000), np.zeros((8, 129))

engine = hst.Engine(filter="shepp-logan")
volume = engine.reconstruct(counts, angles, flats=flat, darks=dark)
assert engine.report is not None
print(f"{engine.device}: axis at {engine.report.center:.2f}, attenuation {volume[4, 74, 82]:.4f}")

live = hst.Live((8, 129), window=180, center=engine.report.center, filter="shepp-logan")
live.push_darks(dark)
live.push_flats(flat)
for frame, angle in zip(counts, angles, strict=True):
    live.push(frame, angle)
(image,) = live.slices([hst.Cut.across(0, 4)])
print(f"live, from {live.status.in_window} projections: attenuation {image[74, 82]:.4f}")

np.testing.assert_allclose([volume[4, 74, 82], image[74, 82]], 0.02, rtol=0.02)
