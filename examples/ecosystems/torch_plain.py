"""PyTorch with its own allocator, and so no managed memory. With "profile", torch.profiler runs as well."""

import contextlib
import sys

import torch

torch.manual_seed(0)
model = torch.nn.Linear(256, 256, device="cuda")
batch = torch.randn(64, 256, device="cuda")

with torch.profiler.profile() if sys.argv[1:] == ["profile"] else contextlib.nullcontext():
    for _ in range(3):
        with torch.cuda.nvtx.range("step"):
            loss = model(batch).square().mean()
            loss.backward()
    torch.cuda.synchronize()

print("result", model.weight.grad.abs().sum().item())
