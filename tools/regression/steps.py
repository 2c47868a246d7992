"""What the suite runs."""

import os
import sys
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))
FILTER2 = {"interleaved": "ON", "planar": "OFF"}  # The CMake option that makes each FFT layout the default.
PROGRAMS = "hst-recon hst-view hst-bench hst-info hst-phantom hst-median hst-integrate".split()
PROGRAMS += ["test-filters", "test-engine", "test-io"]

# The tests of the commands that vary what the ramp filter gets.
FFT_LAYOUT_TESTS = "every_filter or any_width or any_number_of_projections or half_acquisition or laminography"

# Those that judge the values which come through it.
VALUE_TESTS = "recon_values or recon_kept or recon_geometry or recon_helix"

# These tests of the Python package fill the GPU's memory, or count it.
WHOLE_GPU_TESTS = "a_full_gpu or leak_nothing"

# The tests of the commands that are about names, messages and the file system: whole files, and tests in other files.
HOST_FILES = "batches folders* image_files info links manual nightly phantom publishing random_files".split()
HOST_FILES += "recon_calls recon_outputs scanners stated* view_page".split()
HOST_TESTS = "wrong_calls or refusals or refused_by_name or bad_table or kills_at_random"
HOST_TESTS += " or room_runs_out or no_room or from_every_format"

RESULTS = "{results}"  # In a command, the JUnit file that it is to write.


class Turn(IntEnum):
    """A GPU's processes share it by time, and wait for one lock in the driver. So unlike steps take turns."""

    SHORT_KERNELS = 0
    LONG_KERNELS = 1
    ALONE = 2


@dataclass
class Task:
    name: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    on_gpu: bool = True
    turn: Turn = Turn.SHORT_KERNELS  # Steps without a GPU run beside all turns but the last.
    needs: str = ""  # What the call lacks for it. It is then left out.


def build_tasks(layout: str, folder: Path) -> list[Task]:
    options = ["-DHST_TESTS=ON", f"-DHST_FILTER2={FILTER2[layout]}"]
    commands = {
        "configure": ["cmake", "-S", str(ROOT), "--preset", "release", "-B", str(folder), *options],
        "build": ["cmake", "--build", str(folder), "--parallel", str(CORES)],
        "build-released": ["cmake", "--build", str(folder), "--target", "released-programs"],
    }
    return [Task(f"{name}/{layout}", command, on_gpu=False) for name, command in commands.items()]


def install_task(package: Path, site: Path) -> Task:
    """`package` is a wheel, or the source."""
    command = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", str(site), str(package)]
    return Task("install/python", [*command, "--config-settings=cmake.define.HST_ALL_GPUS=OFF"], on_gpu=False)


def catch2(name: str, program: Path, device: str, *selection: str, wrapper: tuple[str, ...] = ()) -> Task:
    command = [*wrapper, str(program), *selection, "--reporter", "junit", "--out", RESULTS]
    return Task(name, command, {"HST_TEST_DEVICE": device}, device != "cpu")


def pytest(name: str, programs: Path, device: str, tests: str, *options: str, workers: int = 0) -> Task:
    command = [sys.executable, "-m", "pytest", str(ROOT / "tests" / tests), "-q", "--tb=short", "-n", str(workers)]
    command += ["-p", "xdist", "-p", "no:cacheprovider", "-o", "junit_family=xunit1", f"--junitxml={RESULTS}", *options]
    environment = {"HST_BIN": str(programs), "HST_DEVICE": device, "OPENBLAS_NUM_THREADS": "1"}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # Each worker would load every plugin that is installed.
    if tests == "commands":  # Their time goes into making CUDA contexts, queue by queue.
        environment["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"
    return Task(name, command, environment, device != "cpu")


def sanitized(tool: str, name: str, program: Path, *selection: str, options: tuple[str, ...] = ()) -> Task:
    wrapper = ("compute-sanitizer", "--tool", tool, "--error-exitcode", "9", "--print-limit", "10", *options)
    return catch2(f"{tool}/{name}", program, "cuda", *selection, wrapper=wrapper)


def memory_check_tasks(programs: Path) -> list[Task]:
    """The tests tagged [long] launch kernels by the hundred thousand, and a sanitizer waits for each."""
    parts = (
        ("filters", "filters", "~[median]~[transform]"),
        ("transform", "filters", "[transform]"),
        ("median", "filters", "[median]"),
        ("engine", "engine", "~[stages]~[memory]~[long]"),
        ("stages", "engine", "[stages]"),
        ("memory", "engine", "[memory]"),
        ("codecs", "io", "[device]"),
    )
    return [
        sanitized(tool, name, programs / f"test-{layer}", selection)
        for tool in ("initcheck", "memcheck")
        for name, layer, selection in parts
    ]


def race_check_tasks(programs: Path) -> list[Task]:
    """racecheck is slow, and sees only the shared memory of one kernel. So each of ours gets a few small cases."""
    apart = "~[#backproject_test]~[#geometry_test]~[transform]~[median]"
    no_more_kernels = "~[#chain_test]~[#fft_test]~[#ramp_test]~[#row_forms_test]"
    tasks = []
    for name, layer, selection in (
        ("backproject", "filters", "[#backproject_test]~[sparse]"),
        ("sparse", "filters", "[sparse]"),
        ("geometry", "filters", "[#geometry_test]"),
        ("transform", "filters", "[transform]"),
        ("median", "filters", "[median]"),
        ("filters", "filters", apart + no_more_kernels),
        ("engine", "engine", "[images]"),
        ("codecs", "io", "[device]"),
    ):
        chosen = "--filenames-as-tags", f"{selection}~[bulky]"
        task = sanitized("racecheck", name, programs / f"test-{layer}", *chosen, options=("--kernel-name", "kns=hst"))
        task.environment["HST_TEST_THINNING"] = "4"
        tasks.append(replace(task, turn=Turn.LONG_KERNELS))
    return tasks


def command_tasks(builds: dict[str, Path], all_commands: bool) -> list[Task]:
    """The CPU gets what the GPU does not. The builds differ only in the ramp filter, so the second gets few tests."""
    folder, workers = ROOT / "tests/commands", min(max(CORES // 2, 1), 8)
    ignored = [f"--ignore-glob={folder}/test_{name}.py" for name in HOST_FILES]
    (layout, programs), *others = builds.items()
    for_gpu = *ignored, "-k", f"not ({HOST_TESTS})"
    for_cpu = "-k", " or ".join([*(f"test_{name.rstrip('*')}" for name in HOST_FILES), HOST_TESTS, FFT_LAYOUT_TESTS])
    few = max(workers // 2, 1)
    tasks = [
        pytest(f"commands/cuda/{layout}", programs, "cuda", "commands", *for_gpu, workers=workers * 2),
        pytest(f"commands/cpu/{layout}", programs, "cpu", "commands", *for_cpu, workers=few),
    ]
    for layout, programs in others:
        on_gpu = ("commands", VALUE_TESTS) if all_commands else ("some-commands", FFT_LAYOUT_TESTS)
        for device, (name, chosen) in ("cuda", on_gpu), ("cpu", ("commands", FFT_LAYOUT_TESTS)):
            options = *ignored, "-k", f"({chosen}) and not ({HOST_TESTS})"
            tasks.append(pytest(f"{name}/{device}/{layout}", programs, device, "commands", *options, workers=few))
    return tasks


def python_tasks(site: Path | None) -> list[Task]:
    tasks = [
        pytest("python", Path(), "cuda", "python", "-k", f"not ({WHOLE_GPU_TESTS})", workers=2),
        replace(pytest("python/whole-gpu", Path(), "cuda", "python", "-k", WHOLE_GPU_TESTS), turn=Turn.ALONE),
    ]
    if site is None:
        return [replace(tasks[0], needs="--wheel")]
    for variable, folder in ("PYTHONPATH", site), ("PATH", site / "bin"):
        for task in tasks:
            task.environment[variable] = os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))
    return tasks


def released_task(programs: Path) -> Task:
    task = pytest("released", programs, "cuda", "nightly/test_released_programs.py")
    task.needs = "" if (programs / "released").is_dir() else "the target released-programs"
    return task


def test_tasks(builds: dict[str, Path], seed: int, cases: range, all_commands: bool, site: Path | None) -> list[Task]:
    """The longest come first. What no default of a build affects runs on the first build only.

    `site` is where the Python package is installed.
    """
    first = next(iter(builds.values()))
    workers = min(max(CORES // 4, 1), 8)
    tasks = command_tasks(builds, all_commands) + memory_check_tasks(first) + race_check_tasks(first)
    chosen = f"--seed={seed}", f"--cases={cases.start}:{cases.stop}"
    tasks += [
        pytest("random", first, "cuda", "nightly/test_random.py", *chosen, workers=min(workers, len(cases))),
        replace(pytest("large", first, "cuda", "nightly/test_large.py"), turn=Turn.LONG_KERNELS),
        pytest("real", first, "cuda", "nightly/test_real.py"),
        *python_tasks(site),
        released_task(first),
    ]
    for layout, programs in builds.items():
        for layer, devices in ("engine", ("cuda", "cpu")), ("filters", ("cuda", "cpu")), ("io", ("cpu",)):
            program, selection = programs / f"test-{layer}", [] if programs == first else ["~[long]"]
            tasks += [catch2(f"{layer}/{device}/{layout}", program, device, *selection) for device in devices]
    tasks.append(catch2("codecs/cuda", first / "test-io", "cuda", "[device]"))
    tasks.append(replace(pytest("full-device", first, "cuda", "nightly/test_full_device.py"), turn=Turn.ALONE))
    return tasks
