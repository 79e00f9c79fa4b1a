"""NumPy touches parts of a managed CuPy array, each from a line of its own. It takes 16 MiB."""

import threading

import cupy
import numpy
from blocks import host_view

PART = 2 << 20

pool = cupy.cuda.MemoryPool(cupy.cuda.malloc_managed)
pool.set_limit(size=64 << 20)
cupy.cuda.set_allocator(pool.malloc)
data = cupy.zeros(8 * PART, dtype=cupy.uint8)
parts = [(data.data.ptr + index * PART, PART) for index in range(8)]
source = numpy.ones(PART // 4, dtype=numpy.float32)


def load() -> None:
    numpy.multiply(source, 2, out=host_view("ufunc", *parts[0]))


def in_thread() -> None:
    host_view("thread", *parts[1])[:] = source


def sweep() -> None:
    view = host_view("hot loop", *parts[2], lines_down=2)
    for index in range(0, len(view), 16):
        view[index] = 1


for _ in range(4):
    data += 1
    cupy.cuda.Device().synchronize()
    load()
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    host_view("method", *parts[3]).max()
    host_view("library written in Python", *parts[4]).std()
    float(host_view("one element", *parts[5])[0])
    host_view("the next line", *parts[6])[0] = 1
    with open("/dev/zero", "rb", buffering=0) as zeroes:
        zeroes.readinto(host_view("system call", *parts[7]))
    sweep()
