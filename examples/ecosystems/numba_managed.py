"""Two Numba managed arrays that the host fills and a kernel adds."""

from typing import Any

from numba import cuda

N = 4 << 20


def add(x: Any, y: Any) -> None:
    i = cuda.grid(1)
    if i < x.size:
        y[i] += x[i]


kernel = cuda.jit(add)
x = cuda.managed_array(N, dtype="float32")
y = cuda.managed_array(N, dtype="float32")
x[:] = 1
y[:] = 2
kernel[N // 256, 256](x, y)
cuda.synchronize()
print("result", y[-1])
