// Stands in for librmm.so, whose device_buffer calls these two members through the library's own PLT.
#include <cuda_runtime.h>

#include <new>

namespace {
constexpr size_t kPoolBytes = 8 << 20;
char* next = nullptr;
}  // namespace

namespace rmm {

struct device_buffer {
  void* data = nullptr;
  void allocate_async(size_t bytes);
  void deallocate_async();
};

void device_buffer::allocate_async(size_t bytes) {
  if (bytes > kPoolBytes) throw std::bad_alloc();
  data = (next += bytes) - bytes;
}

void device_buffer::deallocate_async() { data = nullptr; }

}  // namespace rmm

extern "C" {

void make_pool() { cudaMallocManaged(&next, kPoolBytes); }

void* allocate(size_t bytes) try {
  rmm::device_buffer buffer;
  buffer.allocate_async(bytes);
  return buffer.data;
} catch (const std::bad_alloc&) {
  return nullptr;
}

bool release(void* data) {
  rmm::device_buffer buffer{data};
  buffer.deallocate_async();
  return buffer.data == nullptr;
}

}  // extern "C"
