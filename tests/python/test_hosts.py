"""The package in the program around it: forks, threads at exit, the current GPU, and arguments of no use."""

import subprocess
import sys
import textwrap

import hst
import numpy as np
import pytest

START = """
import os, signal, sys, threading, time
import hst, numpy as np
signal.alarm(60)
lines, angles = np.ones((90, 8, 64), "f4"), np.arange(0, 180, 2.0)
plain = {"input": "attenuation", "center": 31.5, "threads": 3}
"""


def assert_ends_quietly(script):
    done = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", START + textwrap.dedent(script)],
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_forked_child_can_drop_what_it_inherited():
    assert_ends_quietly("""
        engine, on_cpu = hst.Engine(**plain), hst.Engine(device="cpu", **plain)
        engine.reconstruct(lines, angles)
        volume = on_cpu.reconstruct(lines, angles)
        live = hst.Live((8, 64), 90, frame_dtype="f4", queue=2, **plain)
        if os.fork() == 0:
            signal.alarm(20)
            assert np.array_equal(on_cpu.reconstruct(lines, angles), volume)
            try:
                live.push(lines, angles)
            except hst.UsageError as error:
                del engine, on_cpu, live
                sys.exit("fork" not in str(error))
            sys.exit(1)
        assert os.wait()[1] == 0 and live.push(lines, angles) == 90
    """)


@pytest.mark.parametrize(
    "work",
    [
        "hst.reconstruct(lines, angles, **plain)",
        "hst.reconstruct(lines, angles, progress=lambda *_: [time.sleep(0.001) for _ in range(10**6)], **plain)",
        "hst.median(lines, 5)",
        "live.push(lines, angles), live.volume()",
    ],
)
def test_a_daemon_thread_in_a_call_lets_python_exit(work):
    assert_ends_quietly(f"""
        class SlowToGo:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)  # So that the thread asks for the GIL while Python finalises.

        def work():
            while True:
                {work}

        live = hst.Live((8, 64), 90, frame_dtype="f4", **plain)
        sys.modules["slow"] = SlowToGo()
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
    """)


@pytest.mark.parametrize("order", ["hst cupy torch", "torch cupy hst"])
def test_cupy_and_pytorch_may_be_loaded_before_or_after(order, cupy):
    """Each has a CUDA runtime and a C++ library of its own, and all use cuFFT."""
    pytest.importorskip("torch")
    uses = {
        "hst": "import hst; engine = hst.Engine(device='cuda', **plain); volume = engine.reconstruct(lines, angles)",
        "cupy": "import cupy; assert cupy.fft.fft(cupy.ones(8))[0] == 8",
        "torch": "import torch; assert torch.fft.fft(torch.ones(8, device='cuda'))[0] == 8",
    }
    script = [START.replace("import hst, ", "import "), *(uses[name] for name in order.split())]
    script += ["assert np.array_equal(engine.reconstruct(cupy.asarray(lines), angles).get(), volume)"]
    script += ["assert np.array_equal(engine.reconstruct(torch.tensor(lines).cuda(), angles).cpu(), volume)"]
    subprocess.run([sys.executable, "-c", "\n".join(script)], check=True)


def test_arguments_of_no_use_are_named():
    frames, angles = np.full((30, 2, 16), 0.5, "f4"), np.arange(0, 180, 6.0)
    engine = hst.Engine(input="transmission", center=7.5)
    with pytest.warns(hst.DataWarning, match="the flats and darks are ignored, since the input transmission"):
        volume = engine.reconstruct(frames, angles, flats=frames[0], darks=frames[0])
    assert len(engine.report.warnings) == 1
    np.testing.assert_array_equal(volume, engine.reconstruct(frames, angles))
    with pytest.warns(hst.DataWarning, match="stream is ignored"):
        hst.Engine(device="cpu", stream=1)


def test_a_message_shows_control_characters_as_text():
    with pytest.raises(hst.Error, match=r"a\\x1b\[2Jb"):
        hst.reconstruct_file("a\x1b[2Jb.h5")


def test_a_tensor_on_another_gpu_leaves_the_current_one():
    torch = pytest.importorskip("torch")
    if torch.cuda.device_count() < 2:
        pytest.skip("it needs two GPUs")
    values = torch.arange(5.0, device="cuda:1")
    assert hst.min_max(values) == (0, 4)
    assert torch.cuda.current_device() == 0
