"""CuPy arrays from a managed pool. The host rewrites one of them before every step."""

import ctypes

import cupy

N = 4 << 20

pool = cupy.cuda.MemoryPool(cupy.cuda.malloc_managed)
pool.set_limit(size=256 << 20)
cupy.cuda.set_allocator(pool.malloc)
pool.malloc(64 << 20)  # released at once, so that both arrays are carved from this one allocation

source = cupy.empty(N, dtype=cupy.uint32)
total = cupy.empty(N, dtype=cupy.uint32)
ctypes.memset(total.data.ptr, 0, total.nbytes)

for _ in range(3):
    cupy.cuda.nvtx.RangePush("step")
    ctypes.memset(source.data.ptr, 1, source.nbytes)
    total += source
    cupy.cuda.runtime.deviceSynchronize()
    cupy.cuda.nvtx.RangePop()

print("result", int(total[-1]))
