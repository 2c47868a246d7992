"""Another program holds nearly all of the GPU's memory. Nothing else may use the GPU during this test."""

import ctypes

import numpy as np
import pytest
from reference import Setup
from scans import even_angles, reconstruct, save
from support import DEVICE

LEFT_BYTES = 3 * 2**29  # hst's own CUDA context takes about a third of this.


@pytest.fixture(scope="module")
def full_device():
    if DEVICE == "cpu":
        pytest.skip("needs a GPU")
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        assert getattr(driver, name)(*arguments) == 0, f"{name} failed"

    device, context, memory = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_uint64()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), int(DEVICE.partition(":")[2] or 0))
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(free.value - LEFT_BYTES))
    yield
    call("cuMemFree_v2", memory)
    call("cuDevicePrimaryCtxRelease_v2", device)


def test_the_plan_fits_what_is_left(full_device, projector, assert_close):
    setup = Setup(64, 2560, even_angles(60, 180), 1281.5)
    assert 4 * np.prod(setup.shape) > LEFT_BYTES  # It would be one slab on an empty GPU.
    frames = np.random.default_rng(4).uniform(-1, 1, (60, 64, 2560)).astype("f4")
    part = np.s_[0:64:9, 39::40, 39::40]
    options = *setup.options(), "--input", "attenuation", "--projector", projector
    got, report = reconstruct(save(frames, setup.angles), *options, part=part)
    assert_close(got, setup.volume(frames, part), report["projector"], extra=2e-4)
