"""hst-recon in $HST_BIN, on the device $HST_DEVICE, against double precision. tools/nightly runs these on a GPU."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from difference import draw_difference

sys.path.append(str(Path(__file__).parents[1] / "commands"))  # For its module support.

# Relative L2 errors on white noise: float rounding; 11 bits of data and weights; the texture unit's 8-bit weights.
TOLERANCES = {"exact": 1e-4, "tensor": 1e-3, "texture": 1e-2}


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=1, help="of the random cases")
    parser.addoption("--cases", default="0:12", metavar="A:B", help="the numbers of the random cases, without B")


def pytest_generate_tests(metafunc):
    from support import DEVICE

    if "seed_and_number" in metafunc.fixturenames:
        seed, numbers = metafunc.config.option.seed, range(*map(int, metafunc.config.option.cases.split(":")))
        metafunc.parametrize("seed_and_number", [pytest.param((seed, n), id=f"{seed}:{n}") for n in numbers])
    if "projector" in metafunc.fixturenames:
        metafunc.parametrize("projector", ["exact"] if DEVICE == "cpu" else ["tensor", "texture", "exact"])


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def assert_close(request, record_property, tmp_path):
    """Holds a volume to its projector's tolerance, and draws the worst slice if it fails."""

    def check(got, want, projector, note="", extra=0):
        assert got.shape == want.shape, note
        error = 0 if np.array_equal(got, want) else np.linalg.norm(got - want) / np.linalg.norm(want)
        tolerance = TOLERANCES[projector] + extra
        record_property("error", f"{projector} {error:.2e}")
        if not error < tolerance:
            image = Path(os.environ.get("HST_IMAGES", tmp_path), re.sub(r"\W+", "-", request.node.name) + "slice.png")
            image.parent.mkdir(exist_ok=True)
            draw_difference(image, got, want)
            record_property("image", str(image))
            message = f"the error is {error:.2e}, and the {projector} projector is allowed {tolerance:.1e}"
            pytest.fail(f"{message}\n{note}\nthe picture: {image}", pytrace=False)

    return check
