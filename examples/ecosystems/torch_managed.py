"""PyTorch with every tensor in managed memory. The argument is the path of libmanaged_allocator.so."""

import sys

import torch

N = 4 << 20

allocator = torch.cuda.memory.CUDAPluggableAllocator(sys.argv[1], "managed_alloc", "managed_free")
torch.cuda.memory.change_current_allocator(allocator)

x = torch.ones(N, device="cuda")
y = torch.full((N,), 2.0, device="cuda")
z = x + y
print("result", z[-1].item())
