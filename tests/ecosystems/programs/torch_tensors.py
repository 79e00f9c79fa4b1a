"""Uses the stand-ins for PyTorch's libraries, from the folder that the argument names."""

import ctypes
import sys

cuda = ctypes.CDLL("libcuda.so.1")
cuda.cudaDeviceSynchronize()  # another library has started CUDA before PyTorch is imported
allocator = ctypes.CDLL(f"{sys.argv[1]}/libc10_cuda.so")
torch = ctypes.CDLL(f"{sys.argv[1]}/libtorch_python.so")
allocator.empty.restype = ctypes.c_void_p
size = ctypes.c_int64(2 << 20)

weights = allocator.empty(size)
scratch = allocator.empty(size)
torch.forward(ctypes.c_void_p(scratch))
cuda.cudaDeviceSynchronize()
allocator.release(ctypes.c_void_p(scratch), size)

print(torch.backward(b"failed", b"pt_autograd_0", allocator.empty, True))
print(torch.backward(b"first", b"pt_autograd_0", allocator.empty, False))
print(torch.backward(b"second", b"pt_autograd_0", allocator.empty, False))
print(torch.backward(b"unrelated", b"watchdog", allocator.empty, False))
cuda.cudaDeviceSynchronize()
if sys.argv[2:] == ["overrun"]:
    last = allocator.empty(size)
    cuda.fakeLaunch(b"overrun", None, ctypes.c_void_p(last), ctypes.c_size_t(5 << 20), 1)
    cuda.cudaDeviceSynchronize()
print(ctypes.c_int64.in_dll(allocator, "reported_bytes").value)
