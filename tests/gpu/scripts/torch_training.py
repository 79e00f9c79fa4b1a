"""Training with every tensor in managed memory, under 128 MiB. The argument is libmanaged_allocator.so."""

import sys

import torch
from blocks import host_view

allocator = torch.cuda.memory.CUDAPluggableAllocator(sys.argv[1], "managed_alloc", "managed_free")
torch.cuda.memory.change_current_allocator(allocator)

weights = torch.ones(1024, 1024, device="cuda", requires_grad=True)
batch = torch.zeros(1024, 1024, device="cuda")
torch.cuda.synchronize()
for _ in range(4):
    host_view("batch", batch.data_ptr(), batch.nbytes)[:] = 1
    loss = (batch * weights).relu().square().mean()
    loss.backward()
    torch.cuda.synchronize()
    host_view("weights", weights.data_ptr(), weights.nbytes).max()
