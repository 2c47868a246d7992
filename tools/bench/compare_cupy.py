#!/usr/bin/env python3
"""Runs hst-bench's image kernels and their counterparts in CuPy on the same GPU, and prints the ratios."""

import argparse
import functools
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cupy as cp
import numpy as np
import scipy.sparse
from cupyx.scipy import ndimage, sparse

SIDE, FRAMES, BINS = 2048, 16, 980  # As in image_benchmarks.cpp.
WINDOWS = (3, 5, 7, 15, 31, 83)


def seconds(work: Callable[[int], object]) -> float:
    """The median time of a call, which gets its number. One that takes over 0.2 s is timed once."""

    def timed(repeats: int) -> float:
        cp.cuda.Device().synchronize()
        start = time.perf_counter()
        for number in range(repeats):
            work(number)
        cp.cuda.Device().synchronize()
        return (time.perf_counter() - start) / repeats

    first = timed(1)
    if first > 0.2:
        return first
    repeats = max(1, int(0.02 / timed(1)))
    return statistics.median(timed(repeats) for _ in range(5))


def ring_matrix() -> sparse.csr_matrix:
    """The table of image/integrate: rings about the middle, with each pixel shared between the two nearest."""
    row, column = np.mgrid[:SIDE, :SIDE]
    place = (np.hypot(2 * row + 1 - SIDE, 2 * column + 1 - SIDE) / np.hypot(SIDE, SIDE) * (BINS - 1)).ravel()
    bins, pixels = place.astype("i4"), np.arange(SIDE * SIDE, dtype="i4")
    shares = np.concatenate([bins + 1 - place, place - bins]).astype("f4")
    places = np.concatenate([bins, bins + 1]), np.concatenate([pixels, pixels])
    return sparse.csr_matrix(scipy.sparse.csr_matrix((shares, places), (BINS, SIDE * SIDE)))


def cupy_rates() -> dict[str, float]:
    """Pixels a second, by the names of hst-bench."""
    frames = cp.asarray(np.random.default_rng(0).random((FRAMES, SIDE, SIDE), "f4"))

    def median(images: cp.ndarray, window: int) -> cp.ndarray:
        return ndimage.median_filter(images, window, mode="nearest")

    # CuPy compiles each kernel when it is first called, which must not be timed.
    small = frames[0, :96, :96].copy()
    with ThreadPoolExecutor() as pool:
        table = pool.submit(ring_matrix)
        list(pool.map(lambda window: median(small, window), WINDOWS))
        matrix = table.result()
    small.min()
    matrix @ frames[0].ravel()

    def median_of_frame(images: cp.ndarray, window: int, number: int) -> object:
        return median(images[number % FRAMES], window)

    rates = {}
    for window in WINDOWS:
        images = frames if window < 83 else frames[:, :512, :512].copy()  # A whole frame would take many seconds.
        taken = seconds(functools.partial(median_of_frame, images, window))
        rates[f"image/median/{window}x{window}"] = images[0].size / taken
    product = SIDE * SIDE / seconds(lambda number: matrix @ frames[number % FRAMES].ravel())
    rates["image/integrate/frame"] = rates["image/integrate/stack"] = product
    values = cp.concatenate([frames.ravel()] * (2**30 // frames.size))
    rates["image/min-max"] = values.size / seconds(lambda _: values.min())
    return rates


def hst_rates(program: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "rates.json")
        subprocess.run([program, "--device", "cuda", "--only", "image", "--json", str(report)], check=True)
        return {result["name"]: 1e9 * result["rate"] for result in json.loads(report.read_text())["results"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", default="hst-bench", help="the program to run (default: hst-bench on the PATH)")
    ours, theirs = hst_rates(parser.parse_args().bench), cupy_rates()
    print(f"\nms for {SIDE} x {SIDE} pixels       hst  CuPy {cp.__version__:<7}  times as fast")
    for name, rate in theirs.items():
        hst_ms, cupy_ms = (1e3 * SIDE * SIDE / each for each in (ours[name], rate))
        print(f"{name:<25} {hst_ms:>9.4g} {cupy_ms:>13.4g} {cupy_ms / hst_ms:>14.2f}")


if __name__ == "__main__":
    main()
