"""What the suite runs."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))
FILTER2 = {"interleaved": "ON", "planar": "OFF"}  # The CMake option that makes each FFT layout the default.
PROGRAMS = "hst-recon hst-view hst-bench hst-info hst-phantom hst-median hst-integrate".split()
PROGRAMS += ["test-filters", "test-engine", "test-io"]

# The tests of the commands that vary what the ramp filter gets.
FFT_LAYOUT_TESTS = "every_filter or any_width or any_number_of_projections or half_acquisition or laminography"
# The tests of the commands that are about names, messages and the file system. The CPU runs them, for one build.
HOST_TESTS = "folders* links nightly publishing recon_calls stated* view_page manual".split()

RESULTS = "{results}"  # In a command, the JUnit file that it is to write.


@dataclass
class Task:
    name: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    on_gpu: bool = True
    alone: bool = False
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
    command += ["-p", "no:cacheprovider", "-o", "junit_family=xunit1", f"--junitxml={RESULTS}", *options]
    environment = {"HST_BIN": str(programs), "HST_DEVICE": device, "OPENBLAS_NUM_THREADS": "1"}
    return Task(name, command, environment, device != "cpu")


def sanitizer_tasks(programs: Path) -> list[Task]:
    tasks = []
    for tool in "racecheck", "initcheck", "memcheck":
        wrapper = ("compute-sanitizer", "--tool", tool, "--error-exitcode", "9", "--print-limit", "10")
        # racecheck is slow, and sees only inside kernels, so the tests of whole runs would add little.
        engine = ["[images]"] if tool == "racecheck" else []
        filters = "~[median]~[wide]" if tool == "racecheck" else "~[median]"
        for name, layer, selection in (
            ("filters", "filters", [filters]),
            ("median", "filters", ["[median]"]),
            ("engine", "engine", engine),
            ("codecs", "io", ["[device]"]),
        ):
            tasks.append(catch2(f"{tool}/{name}", programs / f"test-{layer}", "cuda", *selection, wrapper=wrapper))
    return tasks


def python_task(site: Path | None) -> Task:
    task = pytest("python", Path(), "cuda", "python", workers=2)
    if site is None:
        task.needs = "--wheel"
    else:
        for variable, folder in ("PYTHONPATH", site), ("PATH", site / "bin"):
            task.environment[variable] = os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))
    return task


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
    on_device = [f"--ignore-glob=*/test_{name}.py" for name in HOST_TESTS]
    tasks = []
    for layout, programs in builds.items():
        # Their time goes into making CUDA contexts, which the driver does one at a time, queue by queue.
        whole = all_commands or programs == first
        name, options = ("commands", on_device) if whole else ("some-commands", [*on_device, "-k", FFT_LAYOUT_TESTS])
        tasks.append(pytest(f"{name}/cuda/{layout}", programs, "cuda", "commands", *options, workers=2 * workers))
        tasks[-1].environment["CUDA_DEVICE_MAX_CONNECTIONS"] = "1"
        options = [] if programs == first else on_device
        tasks.append(pytest(f"commands/cpu/{layout}", programs, "cpu", "commands", *options, workers=workers))
    tasks += sanitizer_tasks(first)
    chosen = f"--seed={seed}", f"--cases={cases.start}:{cases.stop}"
    tasks += [
        pytest("random", first, "cuda", "nightly/test_random.py", *chosen, workers=min(workers, len(cases))),
        pytest("large", first, "cuda", "nightly/test_large.py"),
        pytest("real", first, "cuda", "nightly/test_real.py"),
        python_task(site),
        released_task(first),
    ]
    for layout, programs in builds.items():
        for layer, devices in ("engine", ("cuda", "cpu")), ("filters", ("cuda", "cpu")), ("io", ("cpu",)):
            tasks += [catch2(f"{layer}/{device}/{layout}", programs / f"test-{layer}", device) for device in devices]
    tasks.append(catch2("codecs/cuda", first / "test-io", "cuda", "[device]"))
    tasks.append(pytest("full-device", first, "cuda", "nightly/test_full_device.py"))
    tasks[-1].alone = True
    return tasks
