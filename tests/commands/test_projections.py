"""--product projections: the cleaned scan, and what it reconstructs to."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from cones import Cone, helix
from discs import chords, error, frames, reported, save, volume_of
from stated import store, survey, told
from support import MU, OUTPUTS, assert_refused, read_record, read_volume, recon

ANGLES = np.arange(0, 180, 3.0)
INTEGRALS = MU * chords(ANGLES, 64, 31.5, (8, -5, 10))[:, None] * np.linspace(1, 2, 12)[:, None]
PRODUCT = ("--product", "projections", "--overwrite")


@pytest.fixture
def small(own_folder):
    return store(save(frames(INTEGRALS), ANGLES), {"exchange/time_stamp": ANGLES / 10})


def clean(scan, *options, output="clean.h5"):
    """Gives the options that the run prints for the reconstruction."""
    said = recon(scan, *PRODUCT, "-o", output, *options).stderr
    return said.split(f"reconstruct {output} with ")[1].splitlines()[0].split(";")[0].split()


@pytest.mark.parametrize("options", [(), ("--memory", "1M", "--threads", 1), ("--parts", 4)])
def test_it_holds_the_chosen_line_integrals(small, options):
    clean(small, "--center", 31.5, "--slices", "1:11:3", "--exclude", "7,20:31", "--rotate", 10, *options)
    kept = np.delete(np.arange(60), np.r_[7, 20:31])
    with h5py.File("clean.h5") as file:
        assert np.allclose(file["exchange/data"], INTEGRALS[kept, 1:11:3], atol=2e-4)
        assert np.array_equal(file["exchange/theta"], ANGLES[kept] + 10)
        assert np.allclose(file["exchange/time_stamp"], ANGLES[kept] / 10)


@pytest.mark.parametrize("output", [name for name in OUTPUTS if name != "out.zarr"])
@pytest.mark.parametrize("dtype", ["float32", "uint16"])
def test_it_reconstructs_alike_from_every_format(small, output, dtype):
    cleaning = ("--center", 31.5, "--bin", 2, "--pixel-size", 3, "--energy", 20, "--distance", 0.1, "--paganin", 5)
    direct = volume_of(small, *cleaning)
    name = output.replace("out", "clean")
    assert clean(small, *cleaning, "--dtype", dtype, *OUTPUTS[output], output=name) == ["--center", "15.5"]
    assert error(volume_of(name, "--center", 15.5), direct) < 2e-3
    assert (reported("units"), reported("voxel_size_um"), reported("warnings")) == ("1/cm", 6, [])
    found = survey(name)
    stated = [found[key] for key in ("input", "energy_kev", "distance_m", "duration_s", "problems")]
    assert stated == ["attenuation", 20, pytest.approx(0.1), pytest.approx(17.7), []]


def test_zarr_and_tiff_are_plain_stacks(small):
    for name in "clean.zarr", "clean.tif", "clean/":
        clean(small, "--center", 31.5, output=name)
    assert np.allclose(read_volume("clean.zarr"), INTEGRALS, atol=2e-4)
    assert np.array_equal(read_volume("clean.tif"), read_volume("clean.zarr"))
    assert np.array_equal(tifffile.imread("clean/projection_00059.tif"), read_volume("clean.zarr")[59])
    assert read_record("clean.zarr")["projections"]["angles"] == list(ANGLES)
    assert "already whole" in recon(small, *PRODUCT, "--center", 31.5, "-o", "clean/", "--resume").stderr


def test_ring_removal_sees_all_projections(small):
    cleaning = ("--center", 31.5, "--stripes", "wavelet")
    direct = volume_of(small, *cleaning)
    assert error(volume_of("clean.h5", *clean(small, *cleaning)), direct) < 2e-3


def test_binned_pixels_of_unknown_size_are_said_to_be_the_new_unit(small):
    direct = volume_of(small, "--center", 31.5, "--bin", 2)
    assert "2 times" in recon(small, *PRODUCT, "--center", 31.5, "--bin", 2, "-o", "clean.h5").stderr
    assert error(volume_of("clean.h5", "--center", 15.5), 2 * direct) < 2e-3


@pytest.mark.parametrize(
    "beam",
    [Cone(angles=np.arange(0, 360, 6.0), roll=2), helix(source=None, angles=np.arange(0, 720, 6.0), pitch=-15)],
    ids=["cone", "helix"],
)
def test_the_geometry_is_carried_or_printed(beam):
    options = (*beam.options(), "--pixel-size", 100, "--units", "cm", "--bin", 2)
    direct = volume_of(beam.write(), *options)
    assert error(volume_of("clean.h5", *clean("scan.h5", *options)), direct) < 2e-3


def test_wrong_calls(small):
    call = ("hst-recon", small, *PRODUCT, "--center", 31.5, "-o", "clean.h5")
    assert_refused(*call, "--bin", 2, "--slices", "0:7", saying=["--slices", "6 binned rows"])
    assert_refused(*call, "--tilt", 20, "--slices", "0:8:2", saying=["--slices", "gaps"])
    clean(small, "--center", 31.5)
    assert_refused("hst-recon", "clean.h5", "--darks", 5, saying=["--darks", "attenuation"])
    assert "says that it holds attenuation" in told("clean.h5", "--input", "transmission")
    Path("clean.h5").rename("moved.h5")
    assert survey("moved.h5::/entry/data/data")["problems"] == []
