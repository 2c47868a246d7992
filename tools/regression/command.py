"""The command line, and the order of a run."""

import argparse
import os
import random
import re
import shutil
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from . import baseline, facts, history, junit, page
from .results import FAILED, Case, Measure, Refusal, Run, Step, load_run, save_run
from .runner import ProgramFailed, Runner
from .steps import FILTER2, ROOT, Task, build_tasks, install_task, test_tasks

BUILDS = ROOT / "build-nightly"
OTHER_BENCHMARKS = "the rest of bench"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/nightly", description="Builds hst, tests it on a GPU, and holds speed and accuracy to a baseline."
    )
    add = parser.add_argument
    add("--bin", type=Path, action="append", metavar="DIR", help="a finished build's programs; twice for both defaults")
    add("--wheel", type=Path, metavar="FILE", help="for the Python tests; without --bin, pip builds the package")
    add("--out", type=Path, default=BUILDS / "reports", metavar="DIR", help="for the reports and the runs kept")
    add("--keep", type=positive, default=60, metavar="N", help="runs to keep (60)")
    add("--only", metavar="STEP[,STEP]", help="such as random,filters/cuda,racecheck,bench/backproject")
    add("--all", action="store_true", help="run the tests of values on the GPU for the second build too")
    add("--seed", type=int, default=random.randrange(10**6), help="of the random cases; by default a new one")
    add("--cases", type=positive, default=48, metavar="N", help="how many random cases (48)")
    add("--replay", metavar="SEED:CASE", help="run one random case again, and nothing else")
    add("--timeout", type=positive, default=900, metavar="SECONDS", help="for each step but the builds (900)")
    add("--commit", help="what the programs were built from; by default what git says of this folder")
    add("--baselines", type=Path, default=Path(__file__).parent / "baselines", metavar="DIR", help="where they are")
    add("--set-baseline", type=Path, nargs="+", metavar="JSON", help="make these runs' results their GPU's baseline")
    options = parser.parse_args(arguments)
    options.cases = range(options.cases)
    if options.replay:
        if not (found := re.fullmatch(r"(-?\d+):(\d+)", options.replay)):
            parser.error("--replay takes SEED:CASE, such as 4711:12")
        options.seed, options.cases, options.only = int(found[1]), range(int(found[2]), int(found[2]) + 1), "random"
    if options.wheel and not options.wheel.is_file():
        parser.error(f"--wheel: there is no file {options.wheel}")
    options.package = options.wheel.resolve() if options.wheel else None if options.bin else ROOT
    options.only = options.only.split(",") if options.only else []
    return options


def is_under(name: str, start: str) -> bool:
    return f"{name}/".startswith(start.rstrip("/") + "/")


def check_only(starts: list[str], tasks: list[Task]) -> None:
    names = [task.name for task in tasks] + ["bench"]
    for start in starts:
        if not is_under(start, "bench") and not any(is_under(name, start) for name in names):
            raise Refusal(f"--only: there is no step '{start}'; the steps are {', '.join(sorted(names))}")


def record(run: Run, step: Step) -> bool:
    run.steps.append(step)
    failed = step.having(FAILED)
    print(f"{'FAILED' if failed else 'ok':6} {step.name:26} {len(step.cases):4} cases {step.seconds:5.0f} s")
    for case in failed[:5]:
        print(f"         {case.name}: {' '.join(case.message.split())[:200]}")
    sys.stdout.flush()
    return not failed


def benchmark(run: Run, runner: Runner, programs: Path, starts: list[str], stored: dict[str, Measure] | None) -> Step:
    began = time.monotonic()
    if stored is not None:
        run.baseline = {name: one for name, one in stored.items() if name.startswith(tuple(starts) or "")}
    try:
        run.measures = runner.measure(programs, starts)
        baseline.repeat_slow(run.measures, run.baseline or {}, lambda names: runner.measure(programs, names))
        cases = [Case("hst-bench"), *baseline.compare(run.measures, run.baseline or {})]
    except ProgramFailed as error:
        cases = [Case("hst-bench", FAILED, str(error))]
    return Step("bench", cases, time.monotonic() - began)


def carry_out(run: Run, options: argparse.Namespace, builds: dict[str, Path], folder: Path, site: Path) -> None:
    if not options.bin:
        for layout, programs in builds.items():
            if not all(record(run, Runner(folder, None).run(task)) for task in build_tasks(layout, programs.parent)):
                return
    runner, first = Runner(folder, options.timeout), next(iter(builds.values()))
    try:
        run.gpu = runner.gpu_model(first)
    except ProgramFailed as error:
        record(run, Step("gpu", [Case("a GPU can be used", FAILED, str(error))]))
        return
    print(f"{run.gpu}, driver {run.driver or 'unknown'}", flush=True)
    stored = baseline.load(run.gpu, options.baselines)

    tasks = test_tasks(builds, run.seed, options.cases, options.all, site if options.package else None)
    wanted = [task for task in tasks if not options.only or any(is_under(task.name, one) for one in options.only)]
    chosen = [task for task in wanted if not task.needs]
    run.defaults, run.left_out = list(builds), sorted(task.name for task in tasks if task not in wanted)
    run.left_out += [f"{task.name} (it needs {task.needs})" for task in wanted if task.needs]
    if any(is_under(task.name, "python") for task in chosen):
        if not record(run, Runner(folder, None).run(install_task(options.package, site))):
            chosen = [task for task in chosen if not is_under(task.name, "python")]
    for step in runner.run_all(chosen):
        record(run, step)
    starts = [one.partition("/")[2] for one in options.only if is_under(one, "bench")]
    if starts or not options.only:
        record(run, benchmark(run, runner, first, starts if all(starts) else [], stored))
    if options.only and "" not in starts:
        run.left_out.append(OTHER_BENCHMARKS if starts else "bench")


def report(run: Run, out: Path, folder: Path, keep: int) -> None:
    history.prune(out, keep)
    earlier = history.load(out)
    if earlier:
        run.commits = facts.commits_between(earlier[-1].commit, run.commit)
    save_run(run, folder / "results.json")
    junit.write(run, folder / "junit.xml")
    (folder / "index.html").write_text(page.render(run, earlier, folder), encoding="utf-8", errors="replace")
    for name in "results.json", "junit.xml", "index.html":
        shutil.copyfile(folder / name, out / name)
    print(*run.gaps(), f"{run.verdict()}. See {out / 'index.html'}", sep="\n")


def run_suite(options: argparse.Namespace) -> bool:
    builds = facts.builds_by_default(options.bin) if options.bin else {one: BUILDS / one / "bin" for one in FILTER2}
    check_only(options.only, test_tasks(builds, options.seed, options.cases, options.all, Path()))
    if data := os.environ.get("HST_TEST_DATA"):
        os.environ["HST_TEST_DATA"] = os.path.abspath(data)  # Each step runs in a folder of its own.
    began, started = time.monotonic(), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    run = Run(started, options.commit or facts.commit(), options.seed, driver=facts.driver())
    folder = history.new_folder(options.out.resolve(), started)
    print(f"commit {run.commit}, seed {run.seed}, logs in {folder / 'logs'}", flush=True)
    try:
        with tempfile.TemporaryDirectory(prefix="hst-") as site:
            carry_out(run, options, builds, folder, Path(site))
    except Refusal as error:
        record(run, Step("baseline", [Case("it can be read", FAILED, str(error))]))
    run.seconds = time.monotonic() - began
    report(run, options.out, folder, options.keep)
    return run.passed


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    try:
        if options.set_baseline:
            runs = [load_run(path) for path in options.set_baseline]
            if any(OTHER_BENCHMARKS in run.left_out for run in runs):
                raise Refusal("--set-baseline: give runs that measured all benchmarks")
            print(f"wrote {baseline.store(runs, options.baselines)}")
            return 0
        return 0 if run_suite(options) else 1
    except (Refusal, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("error: interrupted; no report was written", file=sys.stderr)
        return 130
