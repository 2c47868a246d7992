"""End-to-end tests of the programs in $HST_BIN, on the device $HST_DEVICE (by default the CPU)."""

import pytest

pytest.register_assert_rewrite("discs", "image_files", "stated", "support", "viewer", "zarr_reader")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test starts in an empty folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scan(own_folder):
    from support import write_scan  # Only now, so that its asserts show their values.

    return write_scan("scan.h5")
