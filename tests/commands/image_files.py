"""Writers of TIFF, EDF and FITS that share no code with hst, and folders of their frames."""

import json
from pathlib import Path

import numpy as np
import tifffile
from discs import chords, frames
from support import MU, assert_refused, read_volume, run

VIEWS = frames(MU * chords(), rows=2)
FEW = VIEWS[::6]
FLATS, DARKS = (np.full((3, 2, 128), level, "u2") for level in (10000, 100))
TURN = ("--angles", "0:180", "--center", 63.5)

EDF_TYPES = {
    "u1": "UnsignedByte",
    "i1": "SignedByte",
    "u2": "UnsignedShort",
    "i2": "SignedShort",
    "u4": "UnsignedInteger",
    "i4": "SignedInteger",
    "u8": "Unsigned64",
    "i8": "Signed64",
    "f4": "FloatValue",
    "f8": "DoubleValue",
}


def edf_header(line_end="\n", **keys):
    text = "{" + line_end + "".join(f"{key} = {value} ;{line_end}" for key, value in keys.items() if value is not None)
    closing = "}" + line_end
    return (text + " " * (-(len(text) + len(closing)) % 512) + closing).encode()


def edf_frame(image, **changes):
    keys = {
        "HeaderID": "EH:000001:000000:000000",
        "ByteOrder": "HighByteFirst" if image.dtype.byteorder == ">" else "LowByteFirst",
        "DataType": EDF_TYPES[image.dtype.str[1:]],
        **{f"Dim_{axis}": size for axis, size in enumerate(image.shape[::-1], 1)},
        "Size": image.nbytes,
    }
    return edf_header(**(keys | changes)) + image.tobytes()


def fits_unit(stored=None, extension=None, **more):
    """A header, and samples that are stored as they are given."""
    stored = np.zeros((), "u1") if stored is None else stored
    keys = {"XTENSION": f"'{extension:8}'"} if extension else {"SIMPLE": "T"}
    keys |= {"BITPIX": stored.itemsize * (-8 if stored.dtype.kind == "f" else 8), "NAXIS": stored.ndim}
    keys |= {f"NAXIS{axis}": size for axis, size in enumerate(stored.shape[::-1], 1)} | more
    cards = [f"{key:8}= {value:>20} / a comment" for key, value in keys.items()] + ["COMMENT NAXIS1 = 1", "END"]
    header = "".join(f"{card:80}" for card in cards).encode()
    samples = stored.astype(stored.dtype.newbyteorder(">")).tobytes() if stored.ndim else b""
    return header + b" " * (-len(header) % 2880) + samples + bytes(-len(samples) % 2880)


def write_image(name, image):
    """One frame or several, in the format of the name's ending."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".edf":
        path.write_bytes(b"".join(map(edf_frame, image.reshape(-1, *image.shape[-2:]))))
    elif path.suffix == ".fits":
        path.write_bytes(fits_unit((image.astype("i4") - 32768).astype("i2"), BZERO=32768))
    else:
        tifffile.imwrite(path, image, photometric="minisblack")
    return str(name)


def write_series(form, images, numbers=None):
    numbers = range(len(images)) if numbers is None else numbers
    return [write_image(form.format(number), image) for number, image in zip(numbers, images, strict=False)]


def write_references(folder="raw", ending="tif"):
    write_series(f"{folder}/flat_{{}}.{ending}", FLATS)
    write_series(f"{folder}/dark_{{}}.{ending}", DARKS)


def survey(scan, *options, **keywords):
    return json.loads(run("hst-info", scan, "--json", "--angles", "0:180", *options, **keywords).stdout)


def roles(found):
    return {series["pattern"]: series["role"] for series in found["series"]}


def samples_in(name):
    """The frames as hst reads them, through a median that changes nothing, and its warnings."""
    done = run("hst-median", name, "--size", 1, "-o", "copy.h5", "--overwrite", "--quiet")
    return read_volume("copy.h5"), done.stderr


def assert_clean(found, projections):
    assert (found["problems"], found["warnings"]) == ([], [])
    assert found["files"][: found["projections"]] == projections


def assert_scan_refused(*arguments, saying):
    assert_refused("hst-recon", *arguments, *TURN, saying=saying, status=1)
