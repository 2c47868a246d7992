"""Many scans in one call, a GPU listed twice, and several ranks, which all run on this machine."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    BIN,
    CENTER,
    COMPRESSED_OUTPUTS,
    DEVICE,
    MU,
    assert_one_error,
    assert_refused,
    assert_shows_disc,
    call,
    read_png,
    read_record,
    read_volume,
    recon,
    run,
    write_scan,
)

needs_mpi = pytest.mark.skipif(
    not (shutil.which("ompi_info") and (BIN / "hst-mpi.so").exists()), reason="needs Open MPI, and a build with it"
)
# Shared memory only, and more ranks than cores.
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader".split()
# Loopback, and no pause after a failure. Open MPI 5 ignores these variables, but would not start with them as flags.
LAUNCHER_SETTINGS = {"OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_odls_base_sigkill_timeout": "0"}
LAUNCHER_NOTICE = r"(?ms)^-{50,}\n.*?^-{50,}\n"
RISING = np.linspace(MU / 2, MU, 200)


def assert_same(volume, expected):
    """The projectors round differently when the slabs are cut differently."""
    tolerance = (1e-4 if DEVICE == "cpu" else 2e-3) * np.abs(expected).max()
    assert volume.shape == expected.shape
    assert np.abs(volume.astype("f8") - expected).max() <= tolerance + (volume.dtype.kind == "u")


def launch(*words, status=0):
    # In a build with sanitizers, the leak check would report Open MPI's own start-up.
    env = os.environ | LAUNCHER_SETTINGS | {"LSAN_OPTIONS": "detect_leaks=0"}
    done = subprocess.run(
        [*MPIRUN, *map(str, words)], env=env, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == status, done.stderr
    done.stderr = re.sub(LAUNCHER_NOTICE, "", done.stderr)
    return done


def ranks(count, *arguments, status=0):
    return launch("-n", count, *call("hst-recon", *arguments), status=status)


def error_of_unlike_ranks(change, *arguments):
    """Rank 1 runs `change` in a shell first. The mpirun of Open MPI 5.0.7 crashes when given two programs."""
    script = f'if [ "$OMPI_COMM_WORLD_RANK" = 1 ]; then {change}; fi; exec "$@"'
    return launch("-n", 2, "sh", "-c", script, "sh", *call("hst-recon", *arguments), status=1).stderr


@pytest.fixture(scope="module")
def tall(tmp_path_factory):
    """A scan of many slabs, with one dead pixel and one bad value a row, and what one device makes of it."""
    folder = tmp_path_factory.mktemp("tall")
    scan = write_scan(folder / "tall.h5", RISING, projections=90, chunks=(3, 1, 128), compression="gzip")
    with h5py.File(scan, "a") as file:
        file["exchange/data_white"][:, :, 0] = 100
        file["exchange/data"][5, :, 127] = 0
    recon(scan, "-o", folder / "one.h5", "--report", folder / "one.json", "--preview", folder / "one.png")
    return scan, read_volume(str(folder / "one.h5")), folder


def test_many_scans_go_on_after_a_bad_one():
    write_scan("a.h5")
    Path("bad.h5").write_text("no scan")
    write_scan("{scan}.h5", mu=(MU / 2,) * 5, columns=140)
    os.mkdir("out")
    names = ("-o", "out/{scan}.zarr", "--report", "{scan}.json", "--preview", "{scan}.png")
    done = recon("a.h5", "bad.h5", "absent.h5", "{scan}.h5", *names, status=1)
    assert_shows_disc(read_volume("out/a.zarr"))
    assert_shows_disc(read_volume("out/{scan}.zarr"), MU / 2)
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == ["out/a.zarr", "out/{scan}.zarr"]
    assert re.search(r"error: 2 of 4 scans failed:\n  bad\.h5: .*\n  absent\.h5: .*\n$", done.stderr)
    assert done.stderr.count("device: ") == 1
    assert json.loads(Path("{scan}.json").read_text())["center"] == pytest.approx(69.5, abs=0.25)
    assert Path("a.png").exists() and sorted(os.listdir("out")) == ["a.zarr", "{scan}.zarr"]


def test_many_scans_equal_single_runs_and_resume():
    scans = [write_scan(f"{name}.h5", mu=(mu,) * 4) for name, mu in (("a", MU), ("b", MU / 4))]
    recon(scans[1], "-o", "alone.h5")
    recon(*scans)
    assert np.array_equal(read_volume("b_rec.h5"), read_volume("alone.h5"))
    assert read_record("b_rec.h5")["settings"] == read_record("alone.h5")["settings"] | {"output": "b_rec.h5"}
    os.remove("b_rec.h5")
    assert recon(*scans, "--resume").stderr.count("already whole") == 1 and Path("b_rec.h5").exists()


def test_names_that_clash_are_refused_before_any_work():
    for folder in "xy":
        os.mkdir(folder)
        write_scan(f"{folder}/a.h5", mu=(MU,))
    write_scan("a_rec.h5", mu=(MU,))
    for arguments, saying in [
        ("x/a.h5 y/a.h5 -o {scan}.h5", ["x/a.h5", "y/a.h5", "{folder}"]),
        ("x/a.h5 a_rec.h5 -o out.h5", ["out.h5", "{scan}"]),
        ("x/a.h5 a_rec.h5 -o y/", ["y/{scan}"]),
        ("x/a.h5 a_rec.h5 -o {scan}.tif --preview look.png", ["--preview", "{scan}"]),
        ("x/a.h5 a_rec.h5 --overwrite", ["a_rec.h5", "one of the scans"]),
        ("x/a.h5 x/a.h5 -o {scan}.tif", ["once"]),
    ]:
        assert_refused("hst-recon", *arguments.split(), saying=saying, status=2)
    recon("x/a.h5", "y/a.h5", *CENTER, "-o", "{folder}_{scan}.tif")
    assert Path("x_a.tif").exists() and Path("y_a.tif").exists()


@pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")
def test_gpu_listed_twice(tall):
    scan, expected, folder = tall
    recon(scan, "-o", "out.h5", "--device", "cuda:0,0", "--report", "out.json")
    assert_same(read_volume("out.h5"), expected)
    report = json.loads(Path("out.json").read_text())
    assert report["device"] == "cuda:0,0"
    assert report["warnings"] == json.loads((folder / "one.json").read_text())["warnings"]


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_build_without_mpi_refuses_to_be_one_of_several(scan, variable):
    os.mkdir("bin")
    arguments = [shutil.copy(BIN / "hst-recon", "bin"), scan, "--slices", "3", "--device", DEVICE, "--overwrite"]
    for more, status in ({variable: "2"}, 1), ({variable: "1"}, 0), ({variable: "2", "HST_MPI": "off"}, 0):
        done = subprocess.run(arguments, env=os.environ | more, capture_output=True, text=True, check=False)
        assert done.returncode == status and Path("scan_rec.h5").exists() == (status == 0)
        if status:
            assert_one_error(done.stderr, "2 ranks", "without MPI", "HST_MPI=off")


@needs_mpi
@pytest.mark.parametrize("name", ["out.h5", "out/", "out.zarr", "small.h5", "small/", "small.zarr", "shards.zarr"])
def test_ranks_publish_the_volume_of_one(tall, name):
    scan, expected, folder = tall
    done = ranks(3, scan, "-o", name, *COMPRESSED_OUTPUTS.get(name, ()), "--report", "out.json", "--preview", "out.png")
    assert_same(read_volume(name), expected)
    assert len(done.stdout.splitlines()) == 1 and done.stderr.count("axis found") == 1
    report, single = (json.loads(path.read_text()) for path in (Path("out.json"), folder / "one.json"))
    assert report["ranks"] == 3 and report["center"] == single["center"]
    assert report["warnings"] == single["warnings"] and "200 projection values" in done.stderr
    assert np.abs(read_png("out.png").astype(int) - read_png(folder / "one.png")).mean() < 0.1
    assert not list(Path().glob("*.partial"))


@needs_mpi
def test_ranks_share_one_range_and_have_parts_of_their_own(tall):
    options = (tall[0], *CENTER, "--dtype", "uint16", "--slices", "10:190:2")
    recon(*options, "-o", "one.h5")
    ranks(2, *options, "-o", "two.h5", "--parts", 5)
    assert_same(read_volume("two.h5"), read_volume("one.h5"))
    layout = []
    for path in sorted(Path("two_parts").iterdir()):
        with h5py.File(path) as part:
            layout.append(
                (part["slices"].attrs["first_slice"], part["slices"].attrs["slice_step"], len(part["slices"]))
            )
    assert layout == [(0, 2, 23), (1, 2, 22), (45, 3, 15), (46, 3, 15), (47, 3, 15)]


@needs_mpi
def test_wrong_calls_under_mpi_get_one_error(scan):
    for arguments, saying in (
        (("-o", "out.tif"), "out.tif"),
        (("--parts", 1, "--dry-run"), "--parts"),
        (("--bin", 0), "--bin"),
    ):
        assert_one_error(ranks(2, scan, *arguments, status=2).stderr, saying)
    assert_one_error(error_of_unlike_ranks('set -- "$@" --bin 2', scan), "rank 1", "arguments differ")
    # As on machines that each have a disk of their own.
    os.mkdir("elsewhere")
    os.link(scan, "elsewhere/scan.h5")
    assert_one_error(error_of_unlike_ranks("cd elsewhere", scan, *CENTER), "rank 1", "machines share")
    assert not Path("scan_rec.h5").exists()


@contextlib.contextmanager
def unreadable(scan, row):
    """A passing fault of the disk: the row's chunk is garbled for a while, and the file's time stays."""
    with h5py.File(scan) as file:
        offset = (
            file["exchange/data"].id.get_chunk_info_by_coord((33, row, 0)).byte_offset
        )  # Not one that rank 0 tries.
    content, status = Path(scan).read_bytes(), os.stat(scan)

    def put(data):
        Path(scan).write_bytes(data)
        os.utime(scan, ns=(status.st_atime_ns, status.st_mtime_ns))

    put(content[:offset] + b"????" + content[offset + 4 :])
    yield
    put(content)


@needs_mpi
@pytest.mark.parametrize(("name", "later"), [("out.h5", 0), ("out.h5", 2), ("out.h5", 4), ("out.zarr", 4), ("out/", 2)])
def test_failing_rank_ends_the_job_and_resume_finishes_it(tall, name, later):
    scan, expected = shutil.copy(tall[0], "scan.h5"), tall[1]
    arguments = (scan, "-o", name, "--center", read_record(str(tall[2] / "one.h5"))["settings"]["center"])
    with unreadable(scan, row=190):
        # Thin slabs, so that some are written before that row is read.
        message = ranks(3, *arguments, "--memory" if DEVICE == "cpu" else "--gpu-memory", "3M", status=1).stderr
    assert_one_error(message, "rank 2", "exchange/data")
    assert "--resume" in message and not Path(name).exists()

    arguments += ("--resume",)
    done = ranks(later, *arguments) if later else recon(*arguments)
    assert 0 < int(re.search(r"(\d+) of 200 slices are done", done.stderr)[1]) < 200
    assert_same(read_volume(name), expected)
    assert not list(Path().glob("*.partial"))


@needs_mpi
def test_ranks_take_many_scans_and_a_sweep(scan):
    with h5py.File(write_scan("bad.h5", chunks=(4, 1, 128), compression="gzip"), "a") as file:
        file["exchange/data"].id.write_direct_chunk((64, 12, 0), b"not deflated")
    done = ranks(2, "bad.h5", scan, write_scan("thin.h5", mu=(MU,)), *CENTER, status=1)
    assert re.search(r"1 of 3 scans failed:\n  bad\.h5: rank 1.*exchange/data", done.stderr)
    assert_shows_disc(read_volume("scan_rec.h5"))
    assert_shows_disc(read_volume("thin_rec.h5"))
    assert "best center 63.5" in ranks(2, scan, "--sweep", "center=61.5:65.5:1", "-o", "sweep.tif").stdout


@pytest.mark.parametrize("team", [pytest.param("ranks", marks=needs_mpi), "gpus"])
@pytest.mark.parametrize("options", ["sirt --iterations 5", "tv", "cgls --iterations 2 --tilt 5 --depth 12"])
def test_a_team_solves_as_one_device_does(team, options):
    if team == "gpus" and DEVICE == "cpu":
        pytest.skip("needs a GPU")
    arguments = write_scan("scan.h5", RISING, projections=16), *CENTER, "--method", *options.split()
    recon(*arguments, "-o", "one.h5", "--report", "one.json")
    arguments += "-o", "out.h5", "--report", "out.json"
    done = ranks(2, *arguments) if team == "ranks" else recon(*arguments, "--device", "cuda:0,0")
    one, out = (json.loads(Path(name).read_text()) for name in ("one.json", "out.json"))
    volume, expected = read_volume("out.h5"), read_volume("one.h5")
    assert np.linalg.norm(volume - expected, axis=(1, 2)).max() < 3e-3 * np.linalg.norm(expected, axis=(1, 2)).mean()
    assert out["residuals"] == pytest.approx(one["residuals"], rel=0.01) and out.get("strength") == one.get("strength")
    assert ("works alone" in done.stderr) == ("--tilt" in options)


@pytest.mark.parametrize("team", [pytest.param("ranks", marks=needs_mpi), "gpus"])
@pytest.mark.parametrize("shape", ["--rows 200", "--rows 40 --pitch -30 --range 2160 --projections 360"])
def test_a_team_resumes_a_cone_or_a_helix_with_what_was_found(team, shape):
    if team == "gpus" and DEVICE == "cpu":
        pytest.skip("needs a GPU")
    beam = "--source-distance", 0.05, "--pixel-size", 100
    stored = "--layout", "nxtomo", "--compression", "gzip"
    run("hst-phantom", "-o", "scan.nx", "--size", 64, "--center", 33.2, *shape.split(), *beam, *stored)
    with h5py.File("scan.nx", "r+") as file:
        file["entry0000/sample/rotation_angle"][...] *= -1
    arguments = "scan.nx", *beam, "--projector", "exact"
    recon(*arguments, "-o", "one.h5")
    arguments += "-o", "out.h5", "--memory" if DEVICE == "cpu" else "--gpu-memory", "12M", "--resume"
    with subprocess.Popen(call("hst-recon", *arguments), stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and not list(Path().glob("*.partial/*")):
            pass
        first.kill()
    ranks(2, *arguments) if team == "ranks" else recon(*arguments, "--device", "cuda:0,0")
    assert read_record("out.h5")["settings"]["rotation"] == "reverse"
    assert_same(read_volume("out.h5"), read_volume("one.h5"))
