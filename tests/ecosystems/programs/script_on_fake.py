import ctypes

cuda = ctypes.CDLL("libcuda.so.1")
size = ctypes.c_size_t(4 << 20)


def managed_array():
    data = ctypes.c_void_p()
    cuda.cudaMallocManaged(ctypes.byref(data), size, 1)
    return data


data = managed_array()
cuda.fakeAccess(data, size, 1)
cuda.fakeLaunch(b"first", None, data, size, 1)
cuda.fakeLaunch(b"second", None, data, size, 1)
cuda.cudaDeviceSynchronize()
