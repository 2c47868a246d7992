"""How hst-recon is called: help, config files, and input that it must refuse."""

import os
import re
from pathlib import Path

import h5py
import pytest
from support import CENTER, assert_refused, read_record, recon, snapshot


def test_help_and_reference_name_the_same_options():
    help_text, reference = (recon(flag).stdout for flag in ("--help", "--reference"))
    in_help = set(re.findall(r"^  (?:-.,)?(--[a-z-]+)", help_text, re.MULTILINE))
    in_reference = set(re.findall(r"^\| `(?:-.,)?(--[a-z-]+)", reference, re.MULTILINE))
    assert in_help - in_reference == {"--help", "--version", "--reference"}
    assert {"--center", "--output", "--config", "--quiet"} <= in_reference and "Examples:" in help_text
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in reference.splitlines()} == {0, 4}


def test_dry_run_changes_nothing(scan):
    Path("out.h5").write_text("mine")
    before = snapshot()
    plan = recon(scan, *CENTER, "-o", "out.h5", "--dry-run", "--preview", "a.png", "--report", "a.json").stdout
    assert "out.h5" in plan and "--overwrite" in plan
    assert snapshot() == before


PLAIN = 'center = 63.5\nfilter = "hann"\nslices = "2:4"\npixel-size = 2\n'
CONFIGS = {
    "plain": PLAIN.encode(),
    "windows": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": PLAIN.encode("utf-16-le"),
    "utf-16, appended to by a shell": b"\xfe\xff" + PLAIN.encode("utf-16-be") + b"\n",
    "old mac": PLAIN.replace("\n", "\r").encode(),
    "latin-1": ("# in µm\n" + PLAIN).encode("latin-1"),
    "sections": b"[geometry]\ncenter='63.5' # found\nslices=[2, 4]\n\n[more]\n\tfilter='Hann'\npixel_size=2.0",
}


@pytest.mark.parametrize("kind", CONFIGS)
def test_config_as_people_save_it(scan, kind):
    Path("a.toml").write_bytes(CONFIGS[kind])
    recon(scan, "--config", "a.toml")
    settings = read_record("scan_rec.h5")["settings"]
    assert [settings[key] for key in ("center", "filter", "slices", "pixel-size")] == ["63.5", "hann", "2:4", "2"]


def test_config_from_a_pipe_keeps_other_scripts(scan):
    recon(scan, "--config", "/dev/stdin", input=(PLAIN + "output = 'zahn é 断层 🦷.h5'").encode("utf-16-be"))
    assert read_record("zahn é 断层 🦷.h5")["shape"] == [2, 128, 128]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-8-sig", "utf-16"])
def test_config_keeps_letters_beyond_ascii(scan, encoding):
    Path("a.toml").write_bytes((PLAIN + "output = 'größe 5µm.h5'").encode(encoding))
    recon(scan, "--config", "a.toml")
    assert Path("größe 5µm.h5").exists()


def test_flags_win_over_the_config(scan):
    Path("a.toml").write_text(PLAIN + "overwrite = true\nquiet = true\n")
    assert recon(scan, "--filter", "cosine", "--config", "a.toml", "--center", 60).stderr == ""
    settings = read_record("scan_rec.h5")["settings"]
    assert [settings[key] for key in ("center", "filter", "slices")] == ["60", "cosine", "2:4"]
    recon(scan, "--config", "a.toml")
    assert_refused("hst-recon", scan, "--config", "a.toml", "--overwrite=false", saying=["exists"])


@pytest.mark.parametrize(
    "line, word",
    [
        ("centre = 3", "centre"),
        ("tilt = 90", "tilt"),
        ("filter = hann", "quotes"),
        ("slices = 10:20:05", "quotes"),
        ("roll = 1,5", "TOML"),
        ("roll = nan", "roll"),
        ("fft_layout = 'planar'", "twice"),
    ],
)
def test_bad_config(scan, line, word):
    Path("a.toml").write_text(f"fft-layout = 'planar'\n{line}\n")
    assert_refused("hst-recon", scan, "--config", "a.toml", saying=["a.toml, line 2", word], status=2)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("absent.h5", ["absent.h5"]),
        ("notes.h5", ["notes.h5", "HDF5"]),
        ("", ["SCAN"]),
        ("scan.h5 --centre 3", ["--centre"]),
        ("scan.h5 --config absent.toml", ["absent.toml"]),
        ("scan.h5 --config folder.h5", ["folder.h5"]),
        ("scan.h5 --config scan.h5", ["scan.h5", "text"]),
        ("scan.h5 --slices 10:17", ["--slices"]),
        ("scan.h5 --memory 10K", ["--memory"]),
        ("scan.h5 --device cuda:99", ["cuda"]),
        ("scan.h5 -o notes.h5", ["notes.h5", "--overwrite"]),
        ("scan.h5 -o notes.h5 --resume", ["notes.h5", "--overwrite"]),
        ("scan.h5 -o scan.h5 --overwrite", ["input"]),
        ("scan.h5 -o link.h5 --overwrite", ["input"]),
        ("scan.h5 -o hard.h5 --overwrite", ["input"]),
        ("scan.h5 -o folder.h5 --overwrite", ["not a file"]),
        ("scan.h5 -o notes.h5/ --overwrite", ["not a folder"]),
        ("scan.h5 -o absent/out.h5", ["no folder"]),
        ("scan.h5 -o out.raw", ["out.raw", ".zarr"]),
        ("scan.h5 -o out.tif --parts 2", ["--parts"]),
        ("scan.h5 -o taken.h5", ["taken.h5.partial"]),
        ("scan.h5 --preview scan.h5", ["--preview", "input"]),
        ("scan.h5 --preview link.png", ["--preview", "input"]),
        ("scan.h5 --preview scan_rec.h5", ["--preview", "output"]),
        ("scan.h5 --preview absent/a.png", ["--preview", "no folder"]),
        ("scan.h5 --report notes.h5", ["--report", ".json"]),
        ("scan.h5 --report angles.json --angles angles.json", ["--report", "input"]),
    ],
)
def test_bad_call(scan, arguments, words):
    Path("notes.h5").write_text("mine")
    Path("angles.json").write_text("\n".join(map(str, range(180))))
    os.mkdir("folder.h5")
    os.makedirs("taken.h5.partial/mine")
    os.symlink(scan, "link.h5")
    os.symlink(scan, "link.png")
    os.link(scan, "hard.h5")
    assert_refused("hst-recon", *arguments.split(), *CENTER, saying=words)


@pytest.mark.parametrize(
    "dataset, keep, words",
    [
        ("data_white", None, ["flat"]),
        ("data_white", (slice(None), slice(15)), ["15", "16"]),
        ("theta", slice(179), ["179", "180"]),
    ],
)
def test_scan_that_does_not_add_up(scan, dataset, keep, words):
    with h5py.File(scan, "a") as file:
        values = file["exchange"].pop(dataset)[()]
        if keep:
            file["exchange"][dataset] = values[keep]
    assert_refused("hst-recon", scan, *CENTER, saying=words)
