"""Runs that end early: a full disk, a damaged scan, signals and kills. $HST_KILLS sets the kills for each format."""

import contextlib
import functools
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    CENTER,
    COMPRESSED_OUTPUTS,
    DEVICE,
    MU,
    OUTPUTS,
    assert_one_error,
    assert_refused,
    assert_shows_disc,
    call,
    read_png,
    read_volume,
    recon,
    write_scan,
)

ALL_OUTPUTS = OUTPUTS | COMPRESSED_OUTPUTS


def is_stopped(process):
    """Whether all threads are: one that waits for the disk stops only afterwards."""
    with contextlib.suppress(OSError):
        threads = Path(f"/proc/{process.pid}/task").iterdir()
        return all((thread / "stat").read_text().rpartition(")")[2].split()[0] == "T" for thread in threads)
    return False


class LongRun:
    """A call that takes many slabs, and what it gives if nothing breaks it."""

    def __init__(self, folder, device):
        mu = np.linspace(MU / 2, MU, 400)
        self.scan = write_scan(folder / "long.h5", mu)
        self.arguments = (self.scan, *CENTER, "--threads", 2, "--memory", "24M", "--device", device)
        start = time.monotonic()
        recon(*self.arguments, "-o", folder / "whole.h5", "--preview", folder / "whole.png")
        self.seconds = time.monotonic() - start
        self.volume, self.preview = read_volume(str(folder / "whole.h5")), read_png(folder / "whole.png")
        assert_shows_disc(self.volume, mu)

    def into(self, name, *more):
        return (*self.arguments, "-o", name, *ALL_OUTPUTS[name], *more)

    @contextlib.contextmanager
    def paused(self, name, *more):
        """The process, stopped after it has recorded some slices and well before it has all."""
        state = Path(name.rstrip("/") + ".partial", "state")
        with subprocess.Popen(call("hst-recon", *self.into(name, *more)), stderr=subprocess.PIPE, text=True) as process:
            try:
                # It runs in short steps, so that neither a fast machine nor a slow disk lets it get far.
                while not state.exists():
                    assert process.poll() is None, process.stderr.read()
                    process.send_signal(signal.SIGCONT)
                    time.sleep(0.001)
                    process.send_signal(signal.SIGSTOP)
                    while process.poll() is None and not is_stopped(process):
                        time.sleep(0.001)
                yield process
            finally:
                process.kill()

    def assert_resumes(self, name, *more):
        done = recon(*self.into(name, *more), "--resume", "--preview", "look.png")
        assert 0 < int(re.search(r"(\d+) of 400 slices are done", done.stderr)[1])
        assert np.array_equal(read_volume(name), self.volume)
        assert np.array_equal(read_png("look.png"), self.preview)
        assert not list(Path().glob("*.partial"))


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """On the CPU, since a GPU is done before it can be paused."""
    return LongRun(tmp_path_factory.mktemp("long"), "cpu")


@pytest.fixture(scope="module")
def device_run(tmp_path_factory, long_run):
    return long_run if DEVICE == "cpu" else LongRun(tmp_path_factory.mktemp("long"), DEVICE)


def go_on(process):
    process.send_signal(signal.SIGCONT)
    return process.communicate(timeout=60)[1]


@pytest.mark.parametrize("name", OUTPUTS)
def test_no_room_for_the_first_or_the_last_byte(scan, name):
    arguments = (scan, *CENTER, "-o", name, *OUTPUTS[name], "--overwrite")
    recon(*arguments)
    largest = max(path.stat().st_size for path in Path().rglob("*") if path.is_file() and path.name != scan)
    for limit in 0, 3000, largest - 1:
        cap = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (limit, limit))
        assert_refused("hst-recon", *arguments, saying=[name, "File too large"], status=1, preexec_fn=cap)


@pytest.mark.parametrize("name", ALL_OUTPUTS)
def test_room_runs_out_midway(long_run, name):
    with long_run.paused(name) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        message = go_on(process)
    assert process.returncode == 1 and not Path(name).exists()
    assert_one_error(message, name, "File too large")
    long_run.assert_resumes(name)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_the_run(long_run, number):
    with long_run.paused("out.h5") as process:
        process.send_signal(number)
        message = go_on(process)
    assert process.returncode == 128 + number and not Path("out.h5").exists() and "--resume" in message
    long_run.assert_resumes("out.h5")


def test_damaged_chunk_ends_the_run():
    scan = write_scan("scan.h5", chunks=(180, 1, 128), compression="gzip")
    with h5py.File(scan, "a") as file:
        file["exchange/data"].id.write_direct_chunk((0, 12, 0), b"not deflated")
    assert_one_error(recon(scan, *CENTER, "-o", "out.h5", status=1).stderr, "exchange/data")
    assert not Path("out.h5").exists()


def test_second_run_is_kept_out(long_run):
    with long_run.paused("out.h5") as process:
        for flag in "--overwrite", "--resume":
            assert_one_error(recon(*long_run.into("out.h5", flag), status=1).stderr, "another run", "out.h5")
        go_on(process)
    assert process.returncode == 0 and np.array_equal(read_volume("out.h5"), long_run.volume)


def test_file_that_appears_meanwhile_is_kept(long_run):
    with long_run.paused("out.h5") as process:
        Path("out.h5").write_text("mine")
        assert_one_error(go_on(process), "out.h5")
    assert_refused("hst-recon", *long_run.into("out.h5", "--resume"), saying=["--overwrite"])
    assert Path("out.h5").read_text() == "mine"


def test_resume_refuses_another_scan_or_other_settings(long_run):
    with long_run.paused("out.h5"):
        pass
    assert_refused("hst-recon", *long_run.into("out.h5", "--resume", "--center", 64), saying=["--center 63.5, not 64"])
    with h5py.File(shutil.copy(long_run.scan, "other.h5"), "a") as file:
        file["exchange/data"][7, 7, 7] += 1
    assert_refused("hst-recon", "other.h5", *long_run.into("out.h5", "--resume")[1:], saying=["another scan"])
    long_run.assert_resumes("out.h5", "--memory", "40M", "--threads", 1)
    assert "already whole" in recon(*long_run.into("out.h5", "--resume", "--threads", 1)).stderr
    assert_refused("hst-recon", *long_run.into("out.h5", "--resume", "--filter", "hann"), saying=["--filter"])


def test_run_without_resume_starts_afresh_and_says_so(long_run):
    with long_run.paused("out.h5", "--filter", "hann"):
        pass
    assert "--resume" in recon(*long_run.into("out.h5")).stderr
    assert np.array_equal(read_volume("out.h5"), long_run.volume) and os.listdir() == ["out.h5"]


@pytest.mark.parametrize("name", ALL_OUTPUTS)
def test_kills_at_random_moments(device_run, name):
    chance = random.Random(name)
    for number in range(int(os.environ.get("HST_KILLS", "2"))):
        os.mkdir("trial")
        with contextlib.chdir("trial"):
            allowed = [device_run.volume]
            if number % 2:
                recon(*device_run.into(name, "--slices", "5:9"))
                allowed.append(read_volume(name))
            arguments = device_run.into(name, "--resume", *["--overwrite"] * (number % 2))
            with subprocess.Popen(call("hst-recon", *arguments), stderr=subprocess.DEVNULL) as process:
                time.sleep(chance.uniform(0, 1.1 * device_run.seconds))
                process.kill()
            if Path(name).exists():
                assert any(np.array_equal(read_volume(name), volume) for volume in allowed)
            else:
                assert number % 2 == 0 or Path(name.rstrip("/") + ".partial", "moves").exists()
            recon(*arguments)
            assert np.array_equal(read_volume(name), device_run.volume)
            assert set(os.listdir()) - {"parts_parts"} == {name.rstrip("/")}
            assert len(list(Path().glob("parts_parts/*"))) in (0, 3)
        shutil.rmtree("trial")
