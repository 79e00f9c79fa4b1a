"""Uses the stand-in for librmm.so, which the argument names."""

import ctypes
import sys

cuda = ctypes.CDLL("libcuda.so.1")
rmm = ctypes.CDLL(sys.argv[1])
rmm.allocate.restype = ctypes.c_void_p
rmm.release.restype = ctypes.c_bool
size = ctypes.c_size_t(2 << 20)

rmm.make_pool()
keys = rmm.allocate(size)
values = rmm.allocate(size)
cuda.fakeLaunch(b"sum", None, ctypes.c_void_p(values), size, 1)
cuda.cudaDeviceSynchronize()
print(rmm.allocate(ctypes.c_size_t(1 << 40)), rmm.release(ctypes.c_void_p(values)))
