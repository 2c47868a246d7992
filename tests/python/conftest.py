import hst
import numpy as np
import pytest


@pytest.fixture
def cupy():
    if hst.Engine().device == "cpu":
        pytest.skip("there is no GPU")
    return pytest.importorskip("cupy")


@pytest.fixture(params=["numpy", "cupy", "torch", "torch-cuda"])
def convert(request):
    """From NumPy to the library under test."""
    if request.param == "numpy":
        return np.array
    if request.param == "cupy":
        return request.getfixturevalue("cupy").asarray
    torch = pytest.importorskip("torch")
    if request.param == "torch-cuda" and hst.Engine().device == "cpu":
        pytest.skip("there is no GPU")
    return lambda array: torch.tensor(array, device="cuda" if request.param == "torch-cuda" else "cpu")
