"""A `Transform` for PyTorch's autograd, to any order.

projections = hst.torch.forward(transform, volume)
"""

from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]

from ._support import UsageError, stream_address
from ._transform import Transform

__all__ = ["adjoint", "forward"]


def _apply(transform: Transform, is_forward: bool, values: torch.Tensor) -> torch.Tensor:
    if not values.is_floating_point() or values.dim() < 3:
        raise UsageError(f"expected floats of three or more dimensions, not {values.dtype} of {tuple(values.shape)}")
    run = transform.forward if is_forward else transform.adjoint
    shape = transform.projections_shape if is_forward else transform.volume_shape
    given = values.detach().float().contiguous()
    out = given.new_empty((*given.shape[:-3], *shape))
    for one, result in zip(given.view(-1, *given.shape[-3:]), out.view(-1, *shape), strict=True):
        run(one, out=result)
    if (address := stream_address(transform.stream)) and values.is_cuda:
        torch.cuda.current_stream(values.device).wait_stream(torch.cuda.ExternalStream(address, values.device))
    return out.to(values.dtype)


class _Linear(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(transform: Transform, is_forward: bool, values: torch.Tensor) -> torch.Tensor:
        return _apply(transform, is_forward, values)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Any) -> None:
        context.transform, context.is_forward, _ = inputs

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[None, None, torch.Tensor]:
        return None, None, _Linear.apply(context.transform, not context.is_forward, gradient)


def forward(transform: Transform, volume: torch.Tensor) -> torch.Tensor:
    """Like `transform.forward`. It computes in float32 and keeps the type; leading dimensions are a batch."""
    return _Linear.apply(transform, True, volume)


def adjoint(transform: Transform, projections: torch.Tensor) -> torch.Tensor:
    """Likewise for `transform.adjoint`."""
    return _Linear.apply(transform, False, projections)
