"""The manual's scripts, and those that were written against a release. Each checks its own result."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPTS = [ROOT / "docs/examples/reconstruct.py", *sorted(ROOT.glob("tests/released/*/examples/*.py"))]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: str(path.relative_to(ROOT)))
def test_it_finds_the_rod(script):
    assert runpy.run_path(str(script))["engine"].report.center == pytest.approx(66, abs=0.1)
