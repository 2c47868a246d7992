"""Writes the files that a release stores, for tests/commands/test_released.py.

    python3 tests/released/store.py BIN_OF_THE_RELEASE tests/released/VERSION/stored.tar.xz

Run it once for each release, with that release's programs. It needs strace, to kill runs at a known point.
"""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import h5py

PHYSICS = "--energy 20 --distance 0.01 --pixel-size 2"
SCANS = {
    "ball.h5": "--size 28 --rows 10 --projections 60 --center 14.3 --noise --stripes 0.05",
    "offset.h5": "--size 40 --rows 3 --projections 120 --range 360 --center 11.2",
    "plate.nx": "--size 28 --rows 14 --projections 60 --sample plate --tilt 20 --layout nxtomo",
    "tall.h5": "--size 12 --rows 200 --projections 18",
}
VOLUMES = {
    "found.h5": "ball.h5",
    "clean.h5": f"ball.h5 --center 14.3 --zingers 0.05 --stripes vo --paganin 20 --unsharp 0.5,1 {PHYSICS}",
    "wavelet.h5": "ball.h5 --center 14.3 --stripes wavelet --filter hann --cutoff 0.8 --fft-layout planar",
    "binned.h5": "ball.h5 --center 14.3 --bin 2 --flat-average median --padding zero",
    "rolled.h5": "ball.h5 --center 14.3 --roll 2 --slices 1:9:3 --region 2:20,5:27",
    "integer.h5": "ball.h5 --center 14.3 --dtype uint16 --parts 2",
    "sweep.h5": "ball.h5 --sweep center=13:16:0.5 --report sweep.json",
    "half.h5": "offset.h5 --center 11.2",
    "tilted.h5": "plate.nx --center 13.5 --tilt 20 --depth 8",
    "tilted-rings.h5": "plate.nx --center 13.5 --tilt 20 --roll=-1 --depth 8 --stripes wavelet",
}
IMAGES = {
    "median.h5": "hst-median ball.h5::/exchange/data_white --size 3,5 --edges reflect --threshold 20 --bright-only",
    "patterns.h5": "hst-integrate ball.h5::/exchange/data_white --poni setup.poni --bins 8 --polarization 0.9",
    "patterns.xye": "hst-integrate ball.h5::/exchange/data_white --poni setup.poni --bins 8 --unit 2th_deg",
}
INTERRUPTED = ["cut.h5", "cut.tif", "cut.zarr", "cut-slices/"]
PONI = """poni_version: 2
Detector: Detector
Detector_config: {"pixel1": 1e-3, "pixel2": 1e-3}
Distance: 0.1
Poni1: 0.005
Poni2: 0.014
Rot1: 0
Rot2: 0
Rot3: 0
Wavelength: 2e-10
"""


def run(call: str) -> str:
    return subprocess.run([*call.split(), "--device", "cpu"], check=True, stdout=subprocess.PIPE, text=True).stdout


def tampered(injection: str, call: str) -> subprocess.Popen[bytes]:
    command = f"strace -f -o /dev/null -e inject={injection} {call} --device cpu --quiet"
    return subprocess.Popen(command.split(), start_new_session=True)


def interrupt(name: str) -> None:
    """Slows a run's writes, and kills it once it has recorded a slab."""
    state = Path(name.rstrip("/") + ".partial", "state")
    with tampered("pwrite64:delay_enter=20ms", f"hst-recon tall.h5 --center 5.5 --threads 1 -o {name}") as process:
        while not (state.exists() and re.search(r"^\d+:\d+\n", state.read_text(), re.MULTILINE)):
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)


def store() -> None:
    for name, options in SCANS.items():
        run(f"hst-phantom -o {name} {options}")
        os.utime(name, (1e9, 1e9))  # Part of the fingerprint, so it must survive the archive.
    Path("setup.poni").write_text(PONI)
    calls = {name: f"hst-recon {call}" for name, call in VOLUMES.items()} | IMAGES
    for name, call in calls.items():
        run(f"{call} -o {name}")
    for name in VOLUMES:
        with h5py.File(name) as file:
            Path(name).with_suffix(".toml").write_text(file["entry/process/settings/data"].asstr()[()])
    Path("info.json").write_text(run("hst-info ball.h5 --json"))
    for name in INTERRUPTED:
        interrupt(name)
    for number in range(1, 20):
        call = "hst-recon ball.h5 --center 14.3 --parts 3 --overwrite -o moving.h5"
        tampered(f"rename:signal=KILL:when={number}", call).wait()
        if list(Path().glob("moving_parts/*")):
            break
    programs = [f"hst-{name}" for name in "recon info median integrate phantom".split()]
    flags = {name: re.findall(r"^  (?:-\w,)?(--[\w-]+)", run(f"{name} --help"), re.MULTILINE) for name in programs}
    Path("index.json").write_text(json.dumps({"calls": calls, "flags": flags}, indent=1))


if __name__ == "__main__":
    os.environ["PATH"] = f"{Path(sys.argv[1]).resolve()}:{os.environ['PATH']}"
    with tarfile.open(sys.argv[2], "w:xz") as archive, tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        store()
        archive.add(".")
