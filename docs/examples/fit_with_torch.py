"""Fits a volume to 24 noisy views with a PyTorch optimiser, and a prior of one line."""

import hst.torch
import torch  # type: ignore[import-not-found, unused-ignore]

device = "cuda" if torch.cuda.is_available() else "cpu"
transform = hst.Transform(torch.arange(24) * 7.5, (8, 64), device=device)

y, x = torch.meshgrid(*2 * [torch.arange(64, device=device) - 31.5], indexing="ij")
truth = ((torch.hypot(x, y) < 26).float() - (torch.hypot(x - 9, y) < 8).float()).expand(8, 64, 64)
torch.manual_seed(0)
measured = hst.torch.forward(transform, truth) + 0.3 * torch.randn(transform.projections_shape, device=device)

volume = torch.zeros(transform.volume_shape, device=device, requires_grad=True)
optimiser = torch.optim.Adam([volume], lr=0.1)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 200)
for _ in range(200):
    optimiser.zero_grad()
    misfit = (hst.torch.forward(transform, volume) - measured).square().sum()
    roughness = sum(volume.diff(dim=axis).abs().sum() for axis in range(3))
    (misfit + 3 * roughness).backward()
    optimiser.step()
    schedule.step()

error = float((volume.detach() - truth).norm() / truth.norm())
print(f"relative error {error:.3f}")
assert error < 0.15
