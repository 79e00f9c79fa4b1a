"""Conjugate gradients on short vectors from a managed pool: little but launches and temporaries."""

import time

import cupy

N = 1 << 16


def laplacian(vector: cupy.ndarray) -> cupy.ndarray:
    product = 2.001 * vector
    product[1:] -= vector[:-1]
    product[:-1] -= vector[1:]
    return product


def solve(steps: int) -> float:
    solution = cupy.zeros(N)
    residual = cupy.ones(N)
    direction = residual.copy()
    error = (residual * residual).sum()
    for _ in range(steps):
        image = laplacian(direction)
        length = error / (direction * image).sum()
        solution += length * direction
        residual -= length * image
        last_error, error = error, (residual * residual).sum()
        direction = residual + (error / last_error) * direction
    return float(solution[0])


pool = cupy.cuda.MemoryPool(cupy.cuda.malloc_managed)
pool.set_limit(size=256 << 20)
cupy.cuda.set_allocator(pool.malloc)
solve(2)  # compiles the kernels
start = time.perf_counter()
for _ in range(10):
    solve(200)
print(f"inner time: {(time.perf_counter() - start) * 1000:.3f} ms")
