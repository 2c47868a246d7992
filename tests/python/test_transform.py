"""hst.Transform, with each array library, autograd and SciPy."""

import runpy
from pathlib import Path

import hst
import numpy as np
import pytest
from test_package import ANGLES, host, rod

GEOMETRIES = pytest.mark.parametrize("geometry", [{}, {"tilt": 25, "roll": 2, "depth": 5}], ids=["upright", "tilted"])


def disc(rows):
    row, column = np.mgrid[:65, :65]
    return np.repeat(0.02 * np.clip(12.5 - np.hypot(row - 36, column - 40), 0, 1)[None], rows, axis=0).astype("f4")


def error(got, want):
    return np.linalg.norm(host(got) - want) / np.linalg.norm(want)


@pytest.mark.parametrize("rows", [1, 6, 200])
def test_each_library_gets_line_integrals_and_their_transpose(convert, rows):
    transform = hst.Transform(ANGLES, (rows, 65), center=31.25)
    volume = convert(disc(rows))
    projections = transform.forward(volume)
    assert type(projections) is type(volume) and error(projections, rod(rows)) < 0.03
    out = convert(np.full(transform.volume_shape, np.nan, "f4"))
    assert transform.adjoint(projections, out=out) is out
    assert np.vdot(disc(rows).astype("f8"), host(out)) == pytest.approx(
        np.sum(host(projections).astype("f8") ** 2), 2e-3
    )


def lifted_matrices(angles, center, center_row, source, pitch):
    """From the formulas of the manual, each at a scale of its own."""
    matrices = []
    for angle, scale in zip(angles, np.resize([1, -3, 0.01], len(angles))):
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        w = np.array([-sin / source, cos / source, 0, 1])
        lift = pitch * (angle - (min(angles) + max(angles)) / 2) / 360
        matrices.append(scale * np.array([center * w + [cos, sin, 0, 0], center_row * w + [0, 0, 1, lift], w]))
    return np.array(matrices)


@pytest.mark.parametrize("pitch", [0, 12])
def test_a_cone_by_keywords_or_by_matrices_gives_a_gaussians_line_integrals(convert, pitch):
    angles, middle, sigma = np.arange(0, 720, 37.0), np.array([9.3, -6.2, 2.4]), 4
    z, y, x = np.mgrid[-19.5:20, 27.5:-28:-1, -27.5:28]
    volume = np.exp(-((x - middle[0]) ** 2 + (y - middle[1]) ** 2 + (z - middle[2]) ** 2) / (2 * sigma**2)).astype("f4")
    matrices = lifted_matrices(angles, 33.2, 14.5, 120, pitch)
    v, u = np.mgrid[:30, :64]
    inverses = np.linalg.inv(matrices[:, :, :3])
    rays = np.einsum("kab,bvu->kvua", inverses, [u, v, np.ones_like(u)])
    to_middle = middle + np.einsum("kab,kb->ka", inverses, matrices[:, :, 3])
    misses = np.linalg.norm(np.cross(rays, to_middle[:, None, None]), axis=-1) / np.linalg.norm(rays, axis=-1)
    want = sigma * np.sqrt(2 * np.pi) * np.exp(-(misses**2) / (2 * sigma**2))
    beam = {"center": 33.2, "source_distance": 0.012, "pixel_size": 100, "pitch": pitch}
    for transform in (
        hst.Transform(angles, (30, 64), size=56, depth=40, **beam),
        hst.Transform(-angles, (30, 64), size=56, depth=40, rotation="reverse", **beam),
        hst.Transform(matrices=matrices, shape=(30, 64), size=56, depth=40),
    ):
        projections = transform.forward(convert(volume))
        assert error(projections, want) < 0.01
        squares = np.sum(host(projections).astype("f8") ** 2)
        assert np.vdot(volume.astype("f8"), host(transform.adjoint(projections))) == pytest.approx(squares, 1e-5)


def test_any_matrices_have_a_true_transpose():
    random = np.random.default_rng(4)
    turns = np.linalg.qr(random.normal(size=(12, 3, 3)))[0] * random.uniform(0.4, 2.5, (12, 3, 1))
    matrices = np.concatenate([turns * [[1], [1], [0.008]], np.tile([[14], [11], [1]], (12, 1, 1))], axis=2)
    matrices[::3, 2, :3] = 0
    transform = hst.Transform(matrices=matrices, shape=(23, 29), size=17, depth=14)
    volume = random.normal(size=transform.volume_shape).astype("f4")
    projections = transform.forward(volume).astype("f8")
    assert np.vdot(volume, transform.adjoint(projections).astype("f8")) == pytest.approx(np.sum(projections**2), 1e-4)


def test_impossible_geometries_are_refused():
    good = lifted_matrices([0, 50], 3.5, 3.5, 100, 0)
    for words, arguments in {
        "either angles or matrices": {"angles": [0, 50], "matrices": good},
        r"\[projection, 3, 4\]": {"matrices": good[:, :, :3]},
        "'center'": {"matrices": good, "center": 3},
        "number 1 has a value that is not finite": {"matrices": [good[0], good[1] * np.nan]},
        "number 0 has its source inside": {"matrices": lifted_matrices([0], 3.5, 3.5, 3, 0)},
        "number 0 is singular": {"matrices": good[:, [0, 0, 2]]},
        "pixel_size": {"angles": [0], "source_distance": 1},
        "inside the volume": {"angles": [0], "source_distance": 4e-6, "pixel_size": 1},
    }.items():
        with pytest.raises(hst.UsageError, match=words):
            hst.Transform(shape=(8, 8), **arguments)


@GEOMETRIES
def test_gradients_of_both_orders_agree_with_differences(geometry):
    torch = pytest.importorskip("torch")
    transform = hst.Transform([0, 30, 77, 135.5], (3, 6), size=5, projector="exact", **geometry)
    for apply, shape in (hst.torch.forward, transform.volume_shape), (hst.torch.adjoint, transform.projections_shape):
        values = torch.rand(shape, dtype=torch.float64, device=transform.device, requires_grad=True)

        def function(given, apply=apply):
            return apply(transform, given) ** 2

        # It is quadratic, so a step that float32 can resolve costs nothing.
        assert torch.autograd.gradcheck(function, values, eps=0.1, atol=1e-3)
        assert torch.autograd.gradgradcheck(function, values, eps=0.1, atol=1e-3)
    batch = torch.rand(2, *transform.volume_shape, device=transform.device)
    assert torch.equal(hst.torch.forward(transform, batch)[1], transform.forward(batch[1]))
    with pytest.raises(hst.UsageError, match=r"hst\.torch"):
        transform.forward(batch[0].requires_grad_())


def test_scipy_solves_with_it():
    linalg = pytest.importorskip("scipy.sparse.linalg")
    operator = hst.Transform(ANGLES, (1, 65), center=31.25).as_linear_operator()
    assert error(linalg.lsqr(operator, rod(1).ravel().astype("f8"), iter_lim=10)[0], disc(1).ravel()) < 0.1


@GEOMETRIES
def test_on_a_stream_it_only_enqueues(cupy, geometry):
    spin = cupy.RawKernel(
        'extern "C" __global__ void spin() { for (auto t = clock64(); clock64() - t < 1e9;); }', "spin"
    )
    with cupy.cuda.Stream(non_blocking=True) as stream:
        transform = hst.Transform(ANGLES, (6, 65), stream=stream, **geometry)
        volume = cupy.ones(transform.volume_shape, "f4")
        projections = transform.forward(volume)
        back = transform.adjoint(projections)
        expected = back.get()
        volume *= 1
        spin((1,), (1,), ())
        volume *= 2
        transform.adjoint(transform.forward(volume, out=projections), out=back)
        assert not stream.done
        np.testing.assert_array_equal(back.get(), 2 * expected)


def test_wrong_calls_are_refused_by_name():
    transform = hst.Transform(ANGLES, (6, 65))
    for words, call in {
        "angles": lambda: hst.Transform([], (6, 65)),
        "finite": lambda: hst.Transform([np.nan], (6, 65)),
        "shape": lambda: hst.Transform(ANGLES, (0, 65)),
        "size": lambda: hst.Transform(ANGLES, (6, 65), size=-1),
        "tilt": lambda: hst.Transform(ANGLES, (6, 65), tilt=95),
        "volume: the shape": lambda: transform.forward(disc(5)),
        "projections: the shape": lambda: transform.adjoint(disc(6)),
        "float32": lambda: transform.forward(disc(6), out=np.empty(transform.projections_shape)),
    }.items():
        with pytest.raises(hst.UsageError, match=words):
            call()


def test_a_solver_reports_its_strength_and_residuals(convert):
    engine = hst.Engine(input="attenuation", center=31.25, method="tv")
    assert error(engine.reconstruct(convert(rod()[::5].copy()), ANGLES[::5]), disc(6)) < 0.1
    assert engine.report.strength > 0 and engine.report.residuals[-1] < 0.03 and len(engine.report) == 12


def test_the_example_fits_a_volume():
    pytest.importorskip("torch")
    assert runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/fit_with_torch.py"))["error"] < 0.15
