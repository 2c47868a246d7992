"""Programs that were written against a release run, on a GPU if there is one. See the target released-programs."""

import subprocess

import pytest
from support import BIN, assert_shows_disc, read_volume, write_scan


@pytest.mark.parametrize("program", sorted((BIN / "released").glob("*")), ids=lambda path: path.name)
def test_it_passes_its_own_checks(program):
    done = subprocess.run([program, write_scan("scan.h5"), "out.h5"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    if program.name.endswith("files.cpp"):
        assert_shows_disc(read_volume("out.h5"))
