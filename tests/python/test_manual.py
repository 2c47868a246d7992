"""The manual's Python runs as it is written, given the arrays that it takes for granted."""

import re
import subprocess
from pathlib import Path

import hst
import numpy as np
import pytest

PONI = """Detector: Detector
Distance: 0.1
PixelSize1: 1e-3
PixelSize2: 1e-3
Poni1: 0.008
Poni2: 0.064
Rot1: 0
Rot2: 0
Rot3: 0
Wavelength: 2e-10
"""


def run_page(name, **given):
    text = (Path(__file__).parents[2] / "docs" / name).read_text()
    for block in re.findall(r"(?ms)^```python\n(.*?)^```", text):
        exec(block, given)
    return given


def test_the_page_of_the_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run("hst-phantom -o scan.h5 --size 128 --rows 16 --projections 180".split(), check=True)
    Path("setup.poni").write_text(PONI)
    scan = hst.open_scan("scan.h5")
    arrays = {name: getattr(scan, name)[:] for name in ("projections", "angles", "flats", "darks")}
    table = {"indices": np.array([[5, 6]], "i4"), "coefficients": np.ones((1, 2), "f4")}
    made = run_page("python.md", frames=arrays["projections"][:2], **arrays, **table)
    assert made["center"] == pytest.approx(63.5, abs=0.1) and made["cut"].shape == (8, 128)


def test_the_page_of_the_transform():
    pytest.importorskip("scipy")
    matrices = [[[1, 0, 0, 63.5], [0, 0, 1, 7.5], [0, 0, 0, 1]]]
    volume = np.ones((8, 128, 128), "f4")
    made = run_page("transform.md", angles=np.arange(4) * 90.0, rows=16, columns=128, volume=volume, matrices=matrices)
    assert made["transform"].forward(volume)[0, 8, 64] == pytest.approx(128, rel=1e-3)
