"""The manual: each page's commands run in order, as they are written, and its flags and links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from scanner_folders import write_frames, write_nikon
from support import BIN, recon, run, write_scan
from test_integrate import PONI, SIDE
from test_recon_scaling import LAUNCHER_SETTINGS, MPIRUN, needs_mpi

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tools"))

from regression import command as nightly  # noqa: E402

PAGES = {path.stem: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]}
PROGRAMS = "hst-recon hst-view hst-info hst-phantom hst-median hst-integrate hst-bench".split()
# A block that starts so builds or installs hst, which tools/check-packages and the release workflow try.
INSTALLS = "pip install", "python3 -m venv", "cmake", "micromamba", "tools/quickstart", "tools/wheel"

# For what needs a person or another machine.
STAND_INS = {
    "hst-view": f"exec {sys.executable} -c 'import sys, viewer\n"
    'with viewer.viewing(*sys.argv[1:]) as view: assert view.picture()[0].any()\' "$@"',
    "ssh": 'shift 4; exec "$@"',
    "srun": 'while [ "${1#--}" != "$1" ]; do shift; done; exec "$@" --device cpu',
    "mpirun": f'shift 4; exec {shutil.which("mpirun")} {shlex.join(MPIRUN[1:])} -n 2 "$@"',
    "python3": f'exec {sys.executable} "$@"',
}


def blocks_of(page, kind):
    return re.findall(rf"(?ms)^```{kind}\n(.*?)^```", PAGES[page].read_text())


def shell(script):
    folder = Path("stand-ins").resolve()
    folder.mkdir(exist_ok=True)
    for name, body in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    environment = os.environ | LAUNCHER_SETTINGS | {"PATH": f"{folder}:{BIN}:{os.environ['PATH']}"}
    environment |= {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]), "SLURM_CPUS_PER_TASK": "2"}
    call = ["bash", "-euc", script, "recon.sh", "scan.h5", "job.h5"]
    done = subprocess.run(call, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, script + done.stderr
    return done.stdout


def parts_of(scan):
    with h5py.File(scan) as file:
        return [file["exchange"][name][()] for name in ("data", "data_white", "data_dark", "theta")]


def make_folders():
    frames, flats, darks, _ = parts_of("scan.h5")
    for name, some in {"rod": frames, "flat_before": flats[:3], "flat_after": flats[:3], "dark": darks[:3]}.items():
        write_frames(f"raw/{name}_{{}}.tif", some, 0)
    write_frames("all/tomo{:03}.tif", [*darks[[0] * 10], *flats[[0] * 10], *frames, *flats[[0] * 10]], 0)


def make_growing():
    shutil.copy("scan.h5", "growing.h5")
    for name, some in zip(("rod", "flat", "dark"), parts_of("scan.h5")):
        write_frames(f"frames/{name}_{{}}.tif", some, 0)


def make_scanner():
    run("hst-phantom", "-o", "made.h5", "--size", 64, "--source-distance", 0.02, "--pixel-size", 100)
    frames, _, _, angles = parts_of("made.h5")
    write_nikon("rod", (1.5 * (frames - 100.0)).astype("u2"), angles, 20, 40, 0.2)


def make_frames():
    frames = np.random.default_rng(1).poisson(100, (90 * 21, SIDE, SIDE)).astype("u2")
    with h5py.File("run.h5", "w") as file:
        file["frames"] = frames
    write_frames("frames/{}.tif", frames[:3], 0)
    tifffile.imwrite("frame.tif", frames[0])
    tifffile.imwrite("mask.tif", np.eye(SIDE, dtype="u1"))
    Path("setup.poni").write_text(PONI)


def make_datasets():
    with h5py.File("raw.h5", "w") as file:
        for number, name, values in zip((4, 3, 2, 4), ("pco", "pco", "pco", "srot"), parts_of("scan.h5")):
            file[f"{number}.1/measurement/{name}"] = values


def make_many():
    Path("raw").mkdir()
    write_scan("raw/a.h5"), write_scan("raw/b.h5")
    Path("scans.csv").write_text(*blocks_of("scaling", "csv"))


def make_volumes():
    recon("scan.h5", "-o", "out.h5"), recon("scan.h5", "-o", "volume.zarr")
    Path("data").mkdir()
    shutil.copy("scan.h5", "data")


# The files that a page takes for granted, beside scan.h5.
INPUTS = {
    "README": lambda: os.remove("scan.h5"),
    "cone": make_scanner,
    "folders": make_folders,
    "following": make_growing,
    "integration": make_frames,
    "median": make_frames,
    "outputs": make_volumes,
    "scaling": make_many,
    "scanners": make_scanner,
    "scans": make_datasets,
    "viewer": make_volumes,
}


def commands_of(page):
    return [block for block in blocks_of(page, "sh") if not block.startswith((*INSTALLS, "tools/nightly"))]


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=[needs_mpi] * (page == "scaling")) for page in PAGES if commands_of(page)]
)
def test_its_commands_run_and_print_what_it_shows(page, scan):
    INPUTS.get(page, lambda: None)()
    for block in commands_of(page):
        if page == "performance":
            block = block.replace("/dev/shm/", "small-").replace("2048", "64").replace("1023.5", "31.5")
        shell(block)
    for block in blocks_of(page, "console"):
        typed, *shown = block.removeprefix("$ ").splitlines()
        assert set(shell(typed).splitlines()) >= set(shown) - {"..."}


def test_its_config_file_is_taken(scan):
    Path("job.toml").write_text(*blocks_of("outputs", "toml"))
    recon(scan, "--config", "job.toml")
    with h5py.File("scan_rec.h5") as file:
        assert 'filter = "hann"' in file["entry/process/settings/data"].asstr()[()]


def test_the_nightly_suite_takes_its_calls():
    Path("dist").mkdir()
    Path("dist/hst-*.whl").touch()
    calls = [shlex.split(line, comments=True) for block in blocks_of("nightly", "sh") for line in block.splitlines()]
    assert len(calls) > 3 and all(nightly.parse(call[1:]) for call in calls)


def test_each_flag_that_it_names_exists():
    flags = r"(?<![\w-])--[a-z][a-z-]*"
    helps = "".join(run(program, "--help").stdout for program in PROGRAMS)
    helps += subprocess.run([sys.executable, ROOT / "tools/nightly", "--help"], capture_output=True, text=True).stdout
    of_others = "--bind-to --build --cflags --cpus-per-task --gpus-per-task --install --libs --mpi --prefer-binary "
    of_others += "--prefix --preset --pty --user"
    for page, path in PAGES.items():
        text = re.sub(r"(?ms)^```.*?^```", "", path.read_text())
        if page == "other-programs":
            text = "".join(line.split("|")[-2] for line in text.splitlines() if line.startswith("|"))
        assert set(re.findall(flags, text)) <= set(re.findall(flags, helps + of_others)), page


def test_each_link_leads_somewhere_and_each_page_is_listed():
    def anchors(path):
        titles = re.findall(r"(?m)^#+ (.*)", path.read_text())
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for path in PAGES.values():
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / name if name else path
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{path.name}: {name}#{anchor}"
    assert all(f"{path.name})" in PAGES["README"].read_text() for page, path in PAGES.items() if page != "README")
