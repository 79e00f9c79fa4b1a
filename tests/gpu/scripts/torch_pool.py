"""PyTorch's caching allocator, on device memory and on one 20 MiB segment of managed memory.

The argument is libmanaged_allocator.so.
"""

import sys

import torch
from blocks import host_view

N = 1 << 20

on_device = torch.zeros(1000, device="cuda")
allocator = torch.cuda.memory.CUDAPluggableAllocator(sys.argv[1], "managed_alloc", "managed_free")
pool = torch.cuda.MemPool(allocator.allocator())
with torch.cuda.use_mem_pool(pool):
    unused = torch.empty(N, device="cuda")
    source = torch.empty(N, device="cuda")
    total = torch.empty(N, device="cuda")

host_view("source", source.data_ptr(), source.nbytes)[:] = 1
torch.add(source, source, out=total)
torch.cuda.synchronize()
del unused, source, total, pool  # the pool must go before its allocator
