"""Runs programs, and turns what they leave behind into cases."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from . import junit
from .results import FAILED, SKIPPED, Case, Measure, Step
from .steps import CORES, RESULTS, Task, Turn

# What a machine may lack and still test all of the CUDA code that it can run.
EXCUSED_SKIP = re.compile(
    "MPI|HST_TEST_DATA|too old for the tensor projector|two GPUs|'zarr'|h5dump|GPU's driver takes"
)
NO_GPU_STATUS = 77


class ProgramFailed(Exception):
    """With what it printed."""


class Runner:
    def __init__(self, folder: Path, timeout_s: float | None) -> None:
        self.folder, self.timeout_s = folder, timeout_s
        self.stopping = threading.Event()
        (folder / "logs").mkdir(parents=True, exist_ok=True)

    def execute(self, task: Task, scratch: str) -> str:
        """Gives what went wrong, with the output, or nothing."""
        log = self.folder / "logs" / (task.name.replace("/", "-") + ".log")
        command = [word.replace(RESULTS, f"{scratch}/results") for word in task.command]
        environment = os.environ | task.environment | {"TMPDIR": scratch, "HST_IMAGES": str(self.folder / "images")}
        deadline = time.monotonic() + (self.timeout_s or float("inf"))
        with log.open("ab") as output:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=scratch,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                return f"{command[0]} cannot be started ({error.strerror}); install it, or add its folder to PATH"
        try:
            if not task.on_gpu:  # A process that waits for a core may hold the driver's lock.
                os.setpriority(os.PRIO_PGRP, process.pid, 19)
            while process.poll() is None and time.monotonic() < deadline and not self.stopping.wait(0.02):
                pass
            status = process.poll()
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if status == 0:
            return ""
        causes = {None: f"ran past --timeout {self.timeout_s}", NO_GPU_STATUS: "skipped its GPU tests"}
        cause = causes.get(status, f"ended with status {status}")
        return f"{Path(command[0]).name} {cause}\n{junit.shortened(log.read_text(errors='replace'))}"

    def run(self, task: Task) -> Step:
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="hst-") as scratch:
            fault = self.execute(task, scratch)
            cases = junit.read_cases(Path(scratch, "results"))
        for case in cases:
            if case.status == SKIPPED and task.on_gpu and not EXCUSED_SKIP.search(case.message):
                case.status, case.message = FAILED, f"a GPU test was skipped: {case.message}"
            case.image = case.image and f"images/{Path(case.image).name}"
        if not fault and not cases and any(RESULTS in word for word in task.command):
            fault = "it ran no test"
        step = Step(task.name, cases, time.monotonic() - start)
        if not cases or (fault and not step.having(FAILED)):
            cases.append(Case("the program as a whole", FAILED, fault) if fault else Case("the program as a whole"))
        return step

    def run_all(self, tasks: list[Task]) -> Iterator[Step]:
        """Turn by turn, in the order in which they end."""
        with ThreadPoolExecutor(max(CORES // 4, 1)) as for_cpu, ThreadPoolExecutor(CORES) as for_gpu:
            try:
                beside = [for_cpu.submit(self.run, task) for task in tasks if not task.on_gpu]
                for turn in [turn for turn in Turn if turn != Turn.ALONE]:
                    begun = [for_gpu.submit(self.run, task) for task in tasks if task.on_gpu and task.turn == turn]
                    yield from (future.result() for future in as_completed(begun))
                yield from (future.result() for future in as_completed(beside))
            except BaseException:
                self.stopping.set()
                for pool in for_cpu, for_gpu:
                    pool.shutdown(wait=False, cancel_futures=True)
                raise
        yield from (self.run(task) for task in tasks if task.turn == Turn.ALONE)

    def bench(self, programs: Path, *options: str) -> Any:
        command = [str(programs / "hst-bench"), "--device", "cuda", "--json", RESULTS, *options]
        with tempfile.TemporaryDirectory(prefix="hst-") as scratch:
            if fault := self.execute(Task("bench", command), scratch):
                raise ProgramFailed(fault)
            return json.loads(Path(scratch, "results").read_bytes())

    def gpu_model(self, programs: Path) -> str:
        """It launches a kernel, since a GPU that the driver lists may still be of no use."""
        return self.bench(programs, "--quick", "--only", "stage/min-max")["model"]

    def measure(self, programs: Path, names: list[str]) -> dict[str, Measure]:
        results = self.bench(programs, *(["--only", ",".join(names)] if names else []))["results"]
        # JSON has null for what is not a number.
        if broken := [result["name"] for result in results if None in (result["rate"], result.get("error", 0))]:
            raise ProgramFailed(f"the rate or error is not a number in {', '.join(broken)}")
        return {result["name"]: Measure(result["rate"], result["unit"], result.get("error")) for result in results}
