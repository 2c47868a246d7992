"""TIFF, EDF and FITS files give their samples, or the reason why not."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from discs import assert_correct, volume_of
from image_files import (
    EDF_TYPES,
    TURN,
    VIEWS,
    edf_frame,
    edf_header,
    fits_unit,
    samples_in,
    survey,
    write_references,
    write_series,
)
from support import assert_refused

STACK = np.arange(12 * 20 * 48, dtype="u2").reshape(12, 20, 48)
GREY = {"photometric": "minisblack"}


def extremes(dtype):
    values = np.random.default_rng(3).integers(0, 100, (3, 5, 7)).astype(dtype)
    limits = (np.finfo if values.dtype.kind == "f" else np.iinfo)(dtype)
    values[0, 0, 1], values[2, 3, 4] = limits.min, limits.max
    return values


def assert_holds(name, want, warning=""):
    got, warnings = samples_in(name)
    assert got.dtype.str[1:] == want.dtype.str[1:]
    assert np.array_equal(got.reshape(want.shape), want, equal_nan=True)
    assert warning in warnings and bool(warnings) == bool(warning)


def assert_file_holds(content, want, warning=""):
    Path("frames").write_bytes(content)
    if want.itemsize == 8 and want.dtype.kind != "f":  # The median takes no such samples.
        found = survey("frames", "--stats")
        assert (found["dtype"], found["min"], found["max"]) == (want.dtype.name, want.min(), want.max())
    else:
        assert_holds("frames", want, warning)


def assert_file_refused(name, *saying):
    assert_refused("hst-info", name, saying=[name, *saying], status=1)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", EDF_TYPES)
def test_edf_of_every_type_and_several_frames(dtype, order):
    values = extremes(order + dtype)
    assert_file_holds(b"".join(map(edf_frame, values)), values)


def test_edf_as_other_programs_write_it():
    image = STACK[1]
    assert_file_holds(b"\n" + edf_frame(image, line_end=" \r\n", Title="a {b} = c", Size=None) + bytes(100), image)
    assert_file_holds(edf_frame(STACK, Comment="x" * 5000, Compression="None"), STACK)
    assert_file_holds(edf_frame(image.astype("u4"), DataType="UnsignedLong"), image.astype("u4"))
    assert_file_holds(edf_frame(image.astype("i8"), DataType="SignedLong"), image.astype("i8"))
    assert_file_holds(edf_frame(image, DataValueOffset=-5), image.astype("f4") - 5)
    general = edf_header(EDF_DataFormatVersion=2.4, EDF_DataBlocks=2, ByteOrder="LowByteFirst")
    assert_file_holds(general + 2 * edf_frame(image, ByteOrder=None), STACK[[1, 1]])
    Path("short.edf").write_bytes(general + edf_frame(image))
    assert_file_refused("short.edf", "1 of the 2")


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "i8", "f4", "f8"])
def test_fits_cubes_of_every_type_keep_their_order_of_rows(dtype):
    assert_file_holds(fits_unit(extremes(dtype)), extremes(dtype))


@pytest.mark.parametrize(("dtype", "stored"), [("i1", "u1"), ("u2", "i2"), ("u4", "i4"), ("u8", "i8")])
def test_fits_with_the_other_sign(dtype, stored):
    values = extremes(dtype)
    zero = np.iinfo(dtype).min - np.iinfo(stored).min
    assert_file_holds(fits_unit((values.astype(object) - zero).astype(stored), BZERO=zero, BSCALE="1.0"), values)


def test_fits_scales_blanks_and_extensions():
    stored = STACK.astype("i2")
    want = np.where(stored == 7, np.nan, 0.25 * stored - 10).astype("f4")
    Path("blank.fits").write_bytes(fits_unit(stored, BZERO="-1.0D1", BSCALE=0.25, BLANK=7))
    found = survey("blank.fits", "--stats")
    assert (found["non_finite"], found["min"], found["max"]) == (1, -10, np.nanmax(want))
    assert_file_holds(fits_unit(stored.astype("i4"), BSCALE=0.5), stored / 2)
    assert_file_holds(fits_unit(stored, BZERO=3), stored.astype("f4") + 3)
    table = fits_unit(np.ones((9, 400), "u1"), "BINTABLE", PCOUNT=0)
    assert_file_holds(fits_unit() + table + b"".join(fits_unit(one, "IMAGE") for one in stored), stored)
    assert_file_holds(fits_unit(stored[0]) + fits_unit(stored[1], "IMAGE", EXTNAME="'MASK'"), stored[0], "extension")


FAULTS = {
    "truncated": edf_frame(STACK[0]) + edf_frame(STACK[1])[:-1],
    "header at byte 2432 does not end": edf_frame(STACK[0]) + edf_frame(STACK[1])[:200],
    "no EDF header follows": edf_frame(STACK[0]) + bytes(9000),
    "frame 2 is 10 x 48": edf_frame(STACK[0]) + edf_frame(STACK[1, :10]),
    "Compression = gzip": edf_frame(STACK[0], Compression="gzip"),
    "DataType = Complex": edf_frame(STACK[0], DataType="Complex"),
    "lacks ByteOrder": edf_frame(STACK[0], ByteOrder=None),
    "Size = 1920": edf_frame(STACK[0], DataType="UnsignedByte"),
    "Dim_1 = 99999999": edf_frame(STACK[0], Dim_1=99999999),
    "is truncated": fits_unit(STACK.astype("i2"))[:9000],
    "FITS header at byte 0 does not end": fits_unit(STACK.astype("i2"))[:400],
    "BITPIX = 12": fits_unit(STACK.astype("i2"), BITPIX=12),
    "BZERO = much": fits_unit(STACK.astype("i2"), BZERO="much"),
    "holds no images": fits_unit(),
    "funpack": fits_unit() + fits_unit(np.ones((2, 8), "u1"), "BINTABLE", ZIMAGE="T"),
    "beyond the limit": fits_unit(STACK.astype("i2"), NAXIS1=70000),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_what_cannot_be_read_is_named(cause):
    Path("frames").write_bytes(FAULTS[cause])
    assert_file_refused("frames", cause)


@pytest.mark.parametrize("ending", ["edf", "fits"])
def test_a_folder_in_another_format_gives_the_volume(ending):
    write_series(f"raw/rod{{:04}}.{ending}", VIEWS)
    write_references(ending=ending)
    assert_correct(volume_of("raw", *TURN))
    assert (survey("raw")["layout"], survey("raw")["warnings"]) == (f"{ending.upper()} folder", [])


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((12, 20, 48), {"truncate": True}),
        ((12, 20, 48, 1), {"truncate": True, "byteorder": ">"}),
        ((3, 1, 4, 20, 48), {"truncate": True, "bigtiff": True, "rowsperstrip": 3}),
        ((12, 20, 48), {"truncate": True, "imagej": True}),
        ((12, 20, 48), {"truncate": True, "metadata": {"note": {"shape": [99, 20, 48]}}}),
        ((12, 20, 48), {"ome": True}),
        ((12, 20, 48), {"volumetric": True}),
        ((2, 6, 20, 48), {"volumetric": True, "rowsperstrip": 7}),
        ((12, 20, 48), {"volumetric": True, "tile": (5, 16, 32), "compression": "zlib"}),
        ((12, 20, 48), {"volumetric": True, "tile": (16, 32, 48), "byteorder": ">"}),
        ((12, 20, 48), {"volumetric": True, "tile": (1, 32, 16)}),
    ],
    ids=str,
)
def test_tiff_is_read_to_its_described_end(shape, options):
    tifffile.imwrite("stack.tif", STACK.reshape(shape), **GREY, **options)
    assert_holds("stack.tif", STACK)


@pytest.mark.parametrize("truncate", [False, True])
def test_tiff_with_several_described_series(truncate):
    with tifffile.TiffWriter("stack.tif") as file:
        for part in STACK[:5], STACK[5:7], STACK[7:]:
            file.write(part, truncate=truncate, **GREY)
    assert_holds("stack.tif", STACK)
    os.truncate("stack.tif", os.path.getsize("stack.tif") - 2000)
    assert_file_refused("stack.tif", "truncated")


@pytest.mark.parametrize("pages", [1, 9])
@pytest.mark.parametrize("options", [{}, {"ome": True}, {"compression": "zlib"}], ids=str)
def test_tiff_whose_chain_of_pages_ends_early(options, pages):
    tifffile.imwrite("stack.tif", STACK, **GREY, **options)
    with tifffile.TiffFile("stack.tif") as file:
        last = file.pages[pages - 1]
        link = last.offset + 2 + 12 * len(last.tags)
    with open("stack.tif", "r+b") as file:
        file.seek(link)
        file.write(bytes(4))
    assert_file_refused("stack.tif", f"{pages} of the 12 images")


def test_tiff_with_a_depth_that_libtiff_cannot_reach():
    tifffile.imwrite("stack.tif", STACK, volumetric=True, compression="zlib", **GREY)
    assert_file_refused("stack.tif", "ImageDepth of 12")


def test_a_description_that_another_program_has_outdated():
    description = '{"shape": [12, 20, 48]}'
    tifffile.imwrite("one.tif", STACK[3], description=description, metadata=None)
    assert_holds("one.tif", STACK[3], "one frame out of a stack")
    tifffile.imwrite("cropped.tif", STACK[:2, :9], description=description, metadata=None, **GREY)
    assert_holds("cropped.tif", STACK[:2, :9])


def test_ome_images_that_are_spread_over_files():
    parts = "".join(f'<TiffData PlaneCount="6" FirstT="{6 * k}"><UUID>urn:{k}</UUID></TiffData>' for k in (0, 1))
    Path("set").mkdir()
    for k, name in enumerate(["set/run.ome.tif", "set/run_1.ome.tif"]):
        text = f'<OME UUID="urn:{k}"><Image><Pixels SizeZ="1" SizeC="1" SizeT="12">{parts}</Pixels></Image></OME>'
        tifffile.imwrite(name, STACK[6 * k : 6 * k + 6], description=text, metadata=None, **GREY)
    assert_holds("set", STACK)
    assert_holds("set/run.ome.tif", STACK[:6], "6 of the 12 images")
