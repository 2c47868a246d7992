"""What a run rests on: its inputs, the results of its searches, its budget, and how it was launched."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from discs import HALF_TURN, chords, error, frames, phantom, save
from support import (
    BIN,
    CENTER,
    DEVICE,
    MU,
    assert_one_error,
    assert_refused,
    assert_shows_disc,
    call,
    read_record,
    read_volume,
    recon,
    run,
    write_scan,
)

BUDGET = "--memory" if DEVICE == "cpu" else "--gpu-memory"
PONI = "Detector: Detector\nPixelSize1: 1e-4\nPixelSize2: 1e-4\nDistance: 0.1\nPoni1: 1e-3\nPoni2: 2e-3\n"
PONI += "Rot1: 0\nRot2: 0\nRot3: 0\n"


def run_around(action, program, *arguments):
    """A full pipe holds the program at its note about the device, when it has opened its inputs and its output."""
    source, sink = os.pipe()
    os.set_blocking(sink, False)
    filled = os.write(sink, b"\n" * 2**21)
    os.set_blocking(sink, True)
    with subprocess.Popen(call(program, *arguments), stderr=sink) as process, open(source, "rb") as messages:
        os.close(sink)
        for _ in range(1000):  # Not every kernel says where a process waits.
            if "pipe_write" in subprocess.getoutput(f"cat /proc/{process.pid}/wchan"):
                break
            time.sleep(0.005)
        action()
        text = messages.read()[filled:].decode()
    return process.returncode, text


def write_in_place():
    with h5py.File("scan.h5", "a", locking=False) as file:
        file["exchange/data"][100, 3, 60] += 1


def write_and_restore_the_time():
    before = os.stat("scan.h5")
    write_in_place()
    os.utime("scan.h5", ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_by_a_copy():
    os.rename(shutil.copy2("scan.h5", "copy"), "scan.h5")


@pytest.mark.parametrize(
    "change, words",
    [
        (write_in_place, "hst-recon scan.h5"),
        (write_and_restore_the_time, "hst-recon scan.h5"),
        (replace_by_a_copy, "hst-recon scan.h5"),
        (write_in_place, "hst-median scan.h5::/exchange/data --size 3"),
        (write_in_place, "hst-integrate scan.h5::/exchange/data --poni setup.poni --unit r_mm --bins 9"),
    ],
)
def test_nothing_is_published_from_an_input_that_changed(scan, change, words):
    Path("setup.poni").write_text(PONI)
    status, messages = run_around(change, *words.split(), "-o", "out.h5")
    assert status == 1 and sorted(os.listdir()) == ["scan.h5", "setup.poni"]
    assert_one_error(messages, "scan.h5 has changed")


@pytest.mark.parametrize("action", [lambda: os.chmod("scan.h5", 0o440), lambda: os.link("scan.h5", "backup.h5")])
def test_other_rights_or_names_are_no_change(scan, action):
    assert run_around(action, "hst-recon", scan, "-o", "out.h5")[0] == 0
    assert_shows_disc(read_volume("out.h5"))


def test_piped_angles_belong_to_the_run(scan):
    arguments = scan, *CENTER, "--angles", "/dev/stdin", "-o", "out.h5", "--resume"
    forwards, backwards = ("\n".join(map(str, angles)).encode() for angles in (HALF_TURN, -HALF_TURN))
    recon(*arguments, input=forwards)
    assert "already whole" in recon(*arguments, input=forwards).stderr
    assert_refused("hst-recon", *arguments, input=backwards, saying=["other angles"])


def restate(work, change):
    """Edits the record in an interrupted run's state."""
    heading, record, stamp, *rest = Path(work, "state").read_text().splitlines()
    record = json.loads(record)
    change(record)
    lines = [heading, json.dumps(record, separators=(",", ":")), stamp, *rest]
    Path(work, "state").write_text("\n".join(lines) + "\n")


def interrupted(*arguments):
    """All slices of out.h5 are made, but only the first four are known to be."""
    recon(*arguments, "-o", "out.h5")
    record = json.dumps(read_record("out.h5"), separators=(",", ":"))
    os.makedirs("out.h5.partial/new")
    os.rename("out.h5", "out.h5.partial/new/volume")
    Path("out.h5.partial/hst-lock").touch()
    Path("out.h5.partial/state").write_text(f"hst state 1\n{record}\n\n0:4\n")


def test_a_resumed_run_takes_what_the_searches_found():
    arguments = phantom("--sample", "plate", "--size", 64, "--rows", 40, "--projections", 60, "--tilt", 22)
    arguments = arguments, "--tilt", 20, "--align", "center,tilt,roll", "--depth", 8, "--dtype", "uint8"
    interrupted(*arguments)
    began = read_volume("out.h5.partial/new/volume")
    assert_refused("hst-recon", *arguments, "--align", "center", "-o", "out.h5", "--resume", saying=["--tilt"])
    for expected in "4 of 8 slices are done", "already whole":
        done = recon(*arguments, "-o", "out.h5", "--resume", "--memory", "3M", "--report", "report.json")
        assert expected in done.stderr
        assert not {"find the axis", "find the range"} & set(json.loads(Path("report.json").read_text())["seconds"])
        assert np.abs(read_volume("out.h5").astype(int) - began).max() <= 1


def test_a_centre_that_was_given_is_not_taken_for_one_that_was_found(scan):
    interrupted(scan, "--center", 60)
    assert_refused("hst-recon", scan, "-o", "out.h5", "--resume", saying=["--center 60, not 63.5"])


@pytest.mark.parametrize("output", ["out.h5", "out.tif"])
def test_an_output_that_was_cut_short_is_called_so(scan, output):
    recon(scan, *CENTER, "-o", output)
    os.truncate(output, 100)
    assert_refused("hst-recon", scan, *CENTER, "-o", output, "--resume", saying=["cut short", "--overwrite"])


class TestRunsOfTheFirstRelease:
    """It left cut.h5.partial, from tall.h5 with the centre 5.5."""

    RESUME = "tall.h5", "-o", "cut.h5", "--resume", "--fft-layout", "interleaved"

    @pytest.fixture(autouse=True)
    def unpacked(self, own_folder):
        with tarfile.open(Path(__file__).parents[1] / "released/0.1.0/stored.tar.xz") as files:
            files.extractall()

    def assert_starts_afresh(self, why, *options):
        messages = recon(*self.RESUME, "--center", 5.5, *options).stderr
        assert why in messages and "starting afresh" in messages
        recon("tall.h5", "--center", 5.5, *options, "-o", "unbroken.h5")
        assert error(read_volume("cut.h5"), read_volume("unbroken.h5")) < 1e-3

    def test_one_is_finished_as_it_began(self):
        messages = recon(*self.RESUME).stderr
        assert "resuming" in messages and "--center 5.5" in messages and "newer corrections" in messages
        assert messages.count("warning") == 1 and "were made by hst 0.1.0" in messages
        recon("tall.h5", "--center", 5.5, "--repair", "off", "--normalize", "none", "-o", "unbroken.h5")
        assert error(read_volume("cut.h5"), read_volume("unbroken.h5")) < 1e-3
        assert "already whole" in recon(*self.RESUME).stderr

    def test_another_call_is_refused(self):
        assert_refused("hst-recon", *self.RESUME, "--filter", "hann", saying=["made with --filter ramp, not hann;"])

    def test_slices_that_it_read_otherwise_are_not_kept(self):
        with h5py.File("cut.h5.partial/new/volume", "a") as file:
            file["entry/data/data"][...] += 1e-4
        self.assert_starts_afresh("other values")

    def test_slices_of_a_stage_that_was_corrected_are_not_kept(self):
        restate("cut.h5.partial", lambda record: record["settings"].update(stripes="vo"))
        self.assert_starts_afresh("ring removal", "--stripes", "vo")

    def test_slices_from_other_files_are_not_kept(self):
        restate("cut.h5.partial", lambda record: record.update(fingerprint="1"))
        self.assert_starts_afresh("other files")

    def test_a_finished_one_lends_nothing_to_another_call(self):
        recon("ball.h5", "-o", "found.h5", "--filter", "hann", "--resume", "--overwrite")
        assert read_record("found.h5")["settings"]["repair"] == "on"


@pytest.fixture(scope="module")
def plate(tmp_path_factory):
    name = tmp_path_factory.mktemp("plate") / "plate.h5"
    geometry = "--center", 49.5, "--tilt", 24, "--roll", 1.5
    return phantom("--sample", "plate", "--size", 96, "--rows", 64, "--projections", 120, *geometry, name=name)


def test_the_tilted_axis_does_not_depend_on_the_budget(plate):
    def found(*budget):
        arguments = "--tilt", 21, "--align", "center,tilt,roll", "--depth", 1, "--overwrite", "--report", "r.json"
        recon(plate, *arguments, *budget)
        return [json.loads(Path("r.json").read_text())[key] for key in ("center", "tilt", "roll")]

    ample = found()
    assert ample == pytest.approx([49.5, 24, 1.5], abs=0.5)
    assert found(BUDGET, "2M" if DEVICE == "cpu" else "6M") == pytest.approx(ample, abs=0.0011)


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU's driver takes more than the budget")
def test_a_tilted_search_keeps_to_its_budget():
    def peak_mib(*options):
        measure = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
        arguments = call("hst-recon", scan, "--tilt", 22, "--depth", 1, "--overwrite", "--threads", 2, *options)
        printed = subprocess.run([sys.executable, "-c", measure, *arguments], capture_output=True, check=True).stdout
        assert b"float32" in printed
        return int(printed.split()[-1]) / 1024

    if b"__asan_init" in (BIN / "hst-recon").read_bytes() or b"__tsan_init" in (BIN / "hst-recon").read_bytes():
        pytest.skip("a sanitizer takes memory of its own")
    scan = phantom("--sample", "plate", "--size", 384, "--rows", 192, "--projections", 120, "--tilt", 24)
    program = peak_mib("--center", 191.5, "--memory", "6M") - 6
    assert peak_mib("--align", "center", "--memory", "40M") < program + 45


@pytest.mark.parametrize(
    "options",
    ["--center 63.5", "", "--dtype uint8 --stripes vo", "--align center,roll", "--tilt 20 --align tilt --depth 2"],
)
def test_the_budget_that_a_refusal_names_is_enough(options):
    turn = np.arange(0, 360, 6.0)
    # Its axis is near the edge, so the slices turn out nearly twice as wide as the search began with.
    scan = save(frames(MU * chords(turn, center=12), rows=40), turn)
    arguments = scan, *options.split(), "--slices", "0:2", "-o", "out.h5", "--overwrite"
    refusal = recon(*arguments, BUDGET, "20K", status=1).stderr
    size, count = re.search(r"needs at least (.+?) \((\d+) bytes\)", refusal).groups()
    assert int(count) < 2**25
    for budget in size, count:
        recon(*arguments, BUDGET, budget)


def test_the_budget_that_an_image_command_names_is_enough(scan):
    arguments = "hst-median", scan + "::/exchange/data", "--size", 3, "-o", "out.h5", "--memory"
    run(*arguments, re.search(r"needs at least (.+?) \(", run(*arguments, "1K", status=1).stderr)[1])
    assert read_volume("out.h5").shape == (180, 16, 128)


@pytest.mark.parametrize(
    "variables, is_rank",
    [
        ("SLURM_STEP_NUM_TASKS=4", False),
        ("SLURM_STEP_NUM_TASKS=4 PMI_SIZE=4", False),
        ("SLURM_STEP_NUM_TASKS=4 OMPI_COMM_WORLD_SIZE=4", True),
        ("SLURM_STEP_NUM_TASKS=4 PMI_SIZE=4 MPI_LOCALNRANKS=4", True),
    ],
)
def test_a_shell_of_srun_is_no_rank_but_can_launch_some(variables, is_rank):
    os.mkdir("bin")  # Away from the MPI module, so that a rank says what it is and stops.
    arguments = [shutil.copy(BIN / "hst-recon", "bin"), write_scan("scan.h5", [MU]), "--device", DEVICE]
    environment = os.environ | {"SLURM_PTY_PORT": "40123"} | dict(word.split("=") for word in variables.split())
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True, check=False)
    assert ("one of 4 ranks" in done.stderr, done.returncode) == (is_rank, int(is_rank))
