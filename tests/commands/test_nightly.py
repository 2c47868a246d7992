"""How tools/nightly judges and reports, on stand-ins for the programs, so that no GPU is needed."""

import base64
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support import read_png

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "tools"), str(ROOT / "tests/nightly")]

from difference import draw_difference  # noqa: E402
from regression import baseline, command, page, steps  # noqa: E402
from regression.results import Measure, Run  # noqa: E402
from regression.runner import Runner  # noqa: E402

KERNEL = "backproject/tensor"
PASSING = '<testcase name="good"/>'
LAST_ARGUMENT = "for last; do :; done"


def script(path, body):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{body}\n")
    Path(path).chmod(0o755)


def leaving(cases, status=0):
    """The body of a test program."""
    return f"{LAST_ARGUMENT}\necho '<testsuite>{cases}</testsuite>' >\"$last\"\necho its output\nexit {status}"


def make_build(folder="bin", layout="interleaved"):
    for program in steps.PROGRAMS:
        script(f"{folder}/{program}", leaving(PASSING))
    script(f"{folder}/hst-recon", f"echo '| `--fft-layout interleaved\\|planar` | `{layout}` | Words. |'")


def measuring(*rates, error=1e-4, model="Some GPU 80GB"):
    """hst-bench gives these rates in turn, and the last from then on."""
    results = [[{"name": KERNEL, "rate": rate, "unit": "TU/s", "error": error}] for rate in rates]
    queue = Path("queue").resolve()
    queue.write_text("".join(json.dumps({"model": model, "results": one}) + "\n" for one in results))
    script("bin/hst-bench", f'head -n 1 "{queue}" >"$4"\n[ "$5" = --quick ] || sed -i \'1{{$!d}}\' "{queue}"')


def nightly(only, *options):
    return command.main(["--bin", "bin", "--out", "out", "--baselines", "stored", "--only", only, *options])


def results():
    return json.loads(Path("out/results.json").read_text())


def html():
    return Path("out/index.html").read_text()


def set_baseline(*runs):
    return command.main(["--baselines", "stored", "--set-baseline", *runs])


@pytest.fixture(autouse=True)
def build(own_folder):
    make_build()
    measuring(100)


@pytest.fixture
def stored(build):
    assert nightly("bench") == 0 and set_baseline("out/results.json") == 0
    return Path("stored/some-gpu-80gb.json")


def test_without_a_gpu_it_fails_and_still_reports():
    script("bin/hst-bench", "echo error: there is no driver; exit 1")
    done = subprocess.run([ROOT / "tools/nightly", "--bin", "bin", "--out", "out"], capture_output=True, text=True)
    assert done.returncode == 1 and "there is no driver" in done.stdout
    assert not results()["passed"] and "there is no driver" in html()
    assert ElementTree.parse("out/junit.xml").find(".//failure") is not None


@pytest.mark.parametrize(
    "body, saying",
    [
        ("exit 77", "skipped its GPU tests"),
        (leaving('<testcase name="a"><skipped message="needs a GPU"/></testcase>'), "a GPU test was skipped"),
        (leaving('<testcase name="a"><failure>1 == 2</failure></testcase>', 1), "1 == 2"),
        (leaving(PASSING, 9), "its output"),  # As after a sanitizer's finding.
        (leaving(""), "it ran no test"),
        (leaving("<testcase"), "it ran no test"),
        ("kill -ABRT $$", "status -6"),
    ],
)
def test_a_step_fails(body, saying):
    script("bin/test-filters", body)
    assert nightly("filters/cuda") == 1 and saying in html()


def test_a_step_that_hangs_or_is_missing_fails():
    runner = Runner(Path("out").resolve(), 0.05)
    assert "--timeout" in runner.run(steps.Task("hang", ["sleep", "60"])).having("failed")[0].message
    assert "cannot be started" in runner.run(steps.Task("gone", ["./gone"])).having("failed")[0].message


def test_skips_for_want_of_mpi_or_data_are_listed_and_pass():
    skips = [f'<testcase name="a"><skipped message="needs {what}"/></testcase>' for what in ("MPI", "HST_TEST_DATA")]
    script("bin/test-filters", leaving(PASSING + "".join(skips)))
    assert nightly("filters/cuda") == 0 and "1 skipped: needs MPI" in html()


def test_it_says_which_defaults_and_steps_it_covered():
    assert nightly("io") == 0 and results()["defaults"] == ["interleaved"]
    assert "Only a build whose" in html() and {"bench", "random"} < set(results()["left_out"])
    make_build("other", "planar")
    assert nightly("io", "--bin", "other") == 0 and "Only a build whose" not in html()
    assert {step["name"] for step in results()["steps"]} == {"io/cpu/interleaved", "io/cpu/planar"}


def test_only_the_second_build_has_fewer_tests_of_the_commands():
    for everything, second in (False, "some-commands"), (True, "commands"):
        tasks = steps.test_tasks({"one": Path("a"), "two": Path("b")}, 0, range(1), everything, None)
        names = {task.name for task in tasks if "commands" in task.name}
        assert names == {"commands/cpu/one", "commands/cpu/two", "commands/cuda/one", f"{second}/cuda/two"}


def test_the_python_package_and_the_released_programs_are_missed_by_name(capsys):
    assert nightly("io,python,released") == 0
    assert "python (it needs --wheel), released (it needs the target released-programs)" in capsys.readouterr().out
    Path("broken.whl").write_text("no wheel")
    assert nightly("io,python", "--wheel", "broken.whl") == 1
    assert [step["name"] for step in results()["steps"]] == ["install/python", "io/cpu/interleaved"]


def test_each_file_of_the_host_exists():
    assert all(list(Path(__file__).parent.glob(f"test_{name}.py")) for name in steps.HOST_FILES)


def test_each_test_of_the_commands_runs_on_a_device_and_the_second_build_gets_those_of_values():
    def tests_of(task):
        call = [word.replace(steps.RESULTS, "results") for word in task.command]
        listed = subprocess.run([*call, "--collect-only", "-n0"], capture_output=True, text=True, check=True).stdout
        return set(re.findall(r"test_(\w+)\.py::(.*)", listed))

    tasks = steps.command_tasks({"one": Path("a"), "two": Path("b")}, True)
    assert [task.name for task in tasks[:3]] == ["commands/cuda/one", "commands/cpu/one", "commands/cuda/two"]
    on_gpu, on_cpu, second = map(tests_of, tasks[:3])
    assert on_gpu | on_cpu == tests_of(steps.pytest("all", Path(), "cpu", "commands"))
    files = {file for file, _ in on_gpu}
    assert {"compression", "recon_cone"} < files and not files & {"folders_order", "manual"}
    assert {file for file, _ in second} == {f"recon_{name}" for name in "values kept_values geometry helix".split()}


def test_the_steps_of_the_first_release_keep_their_names():
    tasks = steps.test_tasks({"interleaved": Path("a"), "planar": Path("b")}, 0, range(1), True, None)
    parts = "filters/cuda filters/cpu engine/cuda engine/cpu io/cpu commands/cuda commands/cpu".split()
    names = [f"{part}/{layout}" for part in parts for layout in steps.FILTER2]
    tools = "memcheck", "initcheck", "racecheck"
    names += [f"{tool}/{part}" for tool in tools for part in ("filters", "median", "engine")]
    assert set(names) < {task.name for task in tasks}


def test_the_python_tests_that_need_the_whole_gpu_exist_and_run_alone():
    text = (ROOT / "tests/python/test_package.py").read_text()
    assert all(name in text for name in steps.WHOLE_GPU_TESTS.split(" or "))
    assert [task.turn == steps.Turn.ALONE for task in steps.python_tasks(Path("site"))] == [False, True]


def test_each_step_of_the_python_package_can_be_named():
    Path("broken.whl").write_text("no wheel")
    assert nightly("python/whole-gpu", "--wheel", "broken.whl") == 1
    assert [step["name"] for step in results()["steps"]] == ["install/python"]


def test_steps_on_the_gpu_take_turns_and_the_last_waits_for_all():
    def task(name, seconds, **more):
        return steps.Task(name, ["sh", "-c", f"sleep {seconds}; echo {name} >>{Path.cwd()}/ended"], **more)

    tasks = [task("alone", 0.1, turn=steps.Turn.ALONE), task("last", 0, turn=steps.Turn.ALONE)]
    tasks += [task("second", 0, turn=steps.Turn.LONG_KERNELS)]
    tasks += [task("first", 0.1), task("cpu", 0.4, on_gpu=False)]
    assert len(list(Runner(Path("out").resolve(), 60).run_all(tasks))) == 5
    ended = Path("ended").read_text().split()
    assert ended[-2:] == ["alone", "last"] and ended.index("first") < ended.index("second")


def test_an_unknown_gpu_has_no_baseline_and_gets_none(stored):
    measuring(1, model="Another GPU")
    assert nightly("bench") == 0 and "no baseline for Another GPU" in html()
    assert os.listdir("stored") == [stored.name]


@pytest.mark.parametrize(
    "rates, error, status",
    [
        ((95,), 1.2e-4, 0),
        ((130,), 1e-5, 0),
        ((60, 70, 99), 1e-4, 0),
        ((87,), 1e-4, 1),
        ((100,), 2e-4, 1),
        ((100,), None, 1),
    ],
)
def test_speed_and_accuracy_are_held_to_the_baseline(stored, rates, error, status):
    before = stored.read_bytes()
    measuring(*rates, error=error)
    assert nightly("bench") == status and stored.read_bytes() == before


def test_a_benchmark_may_be_new_but_not_gone_or_in_other_units():
    one = Measure(1, "TU/s")
    cases = baseline.compare(
        {"new": one, "same": one, "unit": Measure(1, "GU/s")}, {"same": one, "unit": one, "gone": one}
    )
    assert [case.status for case in cases] == ["skipped", "passed", "failed", "failed"]


def test_a_baseline_is_the_median_rate_and_the_largest_error():
    runs = [Run("", "", 0, "G", measures={KERNEL: Measure(rate, "TU/s", 1 / rate)}) for rate in (10, 50, 11)]
    baseline.store(runs, Path("stored"))
    assert baseline.load("G", Path("stored")) == {KERNEL: Measure(11, "TU/s", 0.1)}


def test_only_whole_measurements_become_a_baseline(stored):
    before = stored.read_bytes()
    for only in "io", "bench/backproject":
        assert nightly(only) == 0 and set_baseline("out/results.json") == 2
    assert set_baseline("out/junit.xml") == 2 and stored.read_bytes() == before


def test_a_damaged_baseline_fails_the_run(stored):
    stored.write_text("{")
    assert nightly("bench") == 1 and "is not a baseline" in html()


@pytest.mark.parametrize("call", [("filter",), ("io", "--bin", "nowhere"), ("io", "--bin", "bin")])
def test_a_wrong_call_is_refused_at_once(call, capsys):
    assert nightly(*call) == 2 and capsys.readouterr().err.startswith("error: ") and not Path("out").exists()


def test_the_page_tells_what_changed_over_the_runs_kept(stored):
    Path("out/runs/mine").mkdir()
    assert nightly("bench", "--commit", "old") == 0
    measuring(50)
    assert nightly("bench", "--commit", "new", "--keep", "2") == 1
    for words in "Commit: old → new", f"Now fails: bench: {KERNEL}", f"Rate -50%: {KERNEL}", "<title>100 50</title>":
        assert words in html()
    assert len(os.listdir("out/runs")) == 3 and Path("out/runs/mine").exists()


def test_text_stays_text():
    name = '<script>&"\x1b'
    script("bin/test-io", f"echo '{name}'; exit 1")
    assert nightly("io", "--commit", name) == 1 and "<script>" not in html() and results()["commit"] == name
    assert name[:-1] in ElementTree.parse("out/junit.xml").find(".//failure").text


def test_the_page_holds_a_picture_of_the_worst_slice():
    want = np.zeros((3, 4, 5))
    got = want.copy()
    got[0, 0, 0], got[1, 2, 3], got[1, 1, 1], got[1, 3, 4] = 0.1, 1, -1, np.nan
    runner = Runner(Path("out").resolve(), 10)
    picture = Path("out/images/a.png")
    picture.parent.mkdir()
    draw_difference(picture, got, want)
    difference = read_png(picture)[:, -5:]
    assert difference[[0, 2, 1, 3], [0, 3, 1, 4]].tolist() == [[255] * 3, [255, 0, 0], [0, 0, 255], [255, 217, 0]]

    image = f'<properties><property name="image" value="{picture}"/></properties>'
    script("bin/test-io", leaving(f'<testcase name="a">{image}<failure/></testcase>', 1))
    step = runner.run(steps.catch2("io", Path("bin/test-io").resolve(), "cpu"))
    assert base64.b64encode(picture.read_bytes()).decode() in page.render(Run("", "", 0, steps=[step]), [], Path("out"))
