// Where memory comes from, how it is copied and advised, and how it ends.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "tour.cuh"

namespace {

template <int Tag>
TRANSPARENT void touch_now(int* data, size_t bytes = buffer_bytes) {
  touch<Tag><<<blocks, threads>>>(data, bytes / sizeof(int), 0);
  synchronize();
}

// Managed memory that holds zeroes and that only an operation of `kind` will touch on the GPU.
int* buffer_for(const char* kind, int place) {
  int* buffer = host_buffer();
  if (place == gpu) check(prefetch(buffer, buffer_bytes, gpu));
  synchronize();
  truth_operation(kind, buffer, buffer_bytes);
  return buffer;
}

void copy_in_and_out(int* other, int place, cudaStream_t stream) {
  const size_t pitch = 2 * page_bytes;
  const size_t rows = buffer_bytes / pitch;
  check(cudaMemcpy(buffer_for("memcpy", place), other, buffer_bytes, cudaMemcpyDefault));
  check(cudaMemcpy(other, buffer_for("memcpy", place), buffer_bytes, cudaMemcpyDefault));
  check(cudaMemcpyAsync(buffer_for("memcpy", place), other, buffer_bytes, cudaMemcpyDefault, stream));
  check(cudaMemcpyAsync(other, buffer_for("memcpy", place), buffer_bytes, cudaMemcpyDefault, stream));
  check(cudaMemcpy2D(buffer_for("memcpy", place), pitch, other, pitch, page_bytes, rows, cudaMemcpyDefault));
  check(cudaMemcpy2D(other, pitch, buffer_for("memcpy", place), pitch, page_bytes, rows, cudaMemcpyDefault));
  synchronize();
}

}  // namespace

void cuda_copies() {
  const cudaStream_t stream = new_stream();
  std::vector<int> pageable(buffer_ints);
  int *pinned, *on_device;
  check(cudaMallocHost(&pinned, buffer_bytes));
  check(cudaMalloc(&on_device, buffer_bytes));
  for (const int place : {host, gpu}) {
    for (int* other : {pageable.data(), pinned, on_device, buffer_for("memcpy", host)}) {
      copy_in_and_out(other, place, stream);
    }
    int* filled = buffer_for("memset", place);
    check(cudaMemset(filled, 1, buffer_bytes));
    check(cudaMemsetAsync(buffer_for("memset", place), 1, buffer_bytes, stream));
    synchronize();
    expect_all(filled, buffer_ints, 0x01010101);
  }
}

// The faulting instruction is inside libc, and the line that matters is the caller's.
void libc_copies() {
  int *cleared, *source;
  guarded_malloc_managed(&cleared, buffer_bytes);
  guarded_malloc_managed(&source, buffer_bytes);
  touch_now<300>(cleared);
  touch_now<301>(source);
  truth_kernel(touch_name<300>(), cleared, buffer_bytes);
  truth_kernel(touch_name<301>(), source, buffer_bytes);
  truth_value("memset_address", number(cleared));
  truth_value("memcpy_address", number(source));

  std::vector<int> copy(buffer_ints);
  truth_value("memset_line", __LINE__ + 1);
  std::memset(cleared, 0, buffer_bytes);
  truth_value("memcpy_line", __LINE__ + 1);
  std::memcpy(copy.data(), source, buffer_bytes);
  expect_all(copy.data(), buffer_ints, 1);
}

// The kernel faults on the caller's behalf.
void system_calls() {
  const int zeroes = open("/dev/zero", O_RDONLY);
  int *first, *second;
  guarded_malloc_managed(&first, buffer_bytes);
  guarded_malloc_managed(&second, buffer_bytes);
  touch_now<302>(first);
  touch_now<303>(second);
  truth_next_line("read", first);
  const ssize_t read_bytes = read(zeroes, first, buffer_bytes);
  truth_next_line("pread", second);
  const ssize_t pread_bytes = pread(zeroes, second, buffer_bytes, 0);
  expect(read_bytes == buffer_bytes && pread_bytes == buffer_bytes);
  close(zeroes);
}

void hints() {
  const cudaStream_t stream = new_stream();
  int* prefetched = host_buffer();
  check(prefetch(prefetched, buffer_bytes, gpu, stream));
  touch<310><<<blocks, threads, 0, stream>>>(prefetched, buffer_ints, 0);
  check(prefetch(prefetched, buffer_bytes, host, stream));
  synchronize();
  truth_value("prefetched_address", number(prefetched));

  int* mapped = host_buffer();
  check(advise(mapped, buffer_bytes, cudaMemAdviseSetPreferredLocation, host));
  check(advise(mapped, buffer_bytes, cudaMemAdviseSetAccessedBy, gpu));
  touch_now<311>(mapped);
  truth_value("mapped_address", number(mapped));

  int* duplicated = host_buffer();
  check(advise(duplicated, buffer_bytes, cudaMemAdviseSetReadMostly, gpu));
  touch_now<312>(duplicated);
  truth_kernel(touch_name<312>(), duplicated, buffer_bytes);

  // The host may use memory attached to an idle stream while another stream's kernel runs.
  int* attached = host_buffer();
  int* other = host_buffer();
  const cudaStream_t busy = new_stream();
  check(cudaStreamAttachMemAsync(stream, attached, 0, cudaMemAttachSingle));
  touch<313><<<blocks, threads, 0, stream>>>(attached, buffer_ints, 0);
  check(cudaStreamSynchronize(stream));
  touch<314><<<blocks, threads, 0, busy>>>(other, buffer_ints, 20'000);
  expect_all(attached, buffer_ints, 1);
  synchronize();
  truth_kernel(touch_name<314>(), other, buffer_bytes);
  for (const int* data : {prefetched, mapped, duplicated, other}) expect_all(data, buffer_ints, 1);
}

void address_reuse() {
  for (int round = 0; round < 20; ++round) {
    int* reused = host_buffer();
    touch_now<320>(reused);
    expect_all(reused, buffer_ints, 1);
    truth_allocation("", "managed", reused, buffer_bytes, 0);
    guarded_free(reused);
  }
}

// Each small allocation has a kernel of its own, and the host takes the page back in between.
void shared_page() {
  const size_t bytes = 100;
  int* small[4];
  for (int*& each : small) {
    each = host_buffer(bytes);
    truth_allocation("", "managed", each, bytes, 0);
  }
  for (int* each : small) {
    touch<330><<<1, 32>>>(each, bytes / sizeof(int), 2'000);
    synchronize();
    expect(*each == 1);
    // Slower than the driver's thrashing detection, which would pin the page.
    const Stopwatch pause;
    while (pause.elapsed_ms() < 2) continue;
  }
}

// The free is queued, and the address handed out again, while the kernel still runs.
void async_allocations() {
  const cudaStream_t stream = new_stream();
  for (int round = 0; round < 3; ++round) {
    int* scratch;
    check(cudaMallocAsync(&scratch, buffer_bytes, stream));
    truth_allocation("scratch", "device", scratch, buffer_bytes, __LINE__ - 1);
    touch<340><<<blocks, threads, 0, stream>>>(scratch, buffer_ints, 2'000);
    check(cudaFreeAsync(scratch, stream));
  }
  synchronize();
}

void managed_pool() {
#if CUDART_VERSION >= 13000
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypeManaged;
  properties.location = location_of(gpu);
  properties.maxSize = 64 * MiB;
  cudaMemPool_t pool;
  if (cudaMemPoolCreate(&pool, &properties) != cudaSuccess) {
    // A driver may not take a size for a managed pool. Its allocations still pass through the guard.
    cudaGetLastError();
    properties.maxSize = 0;
    check(cudaMemPoolCreate(&pool, &properties));
  }
  const cudaStream_t stream = new_stream();
  int* pooled;
  guarded_malloc_managed(&pooled, buffer_bytes, pool, stream);
  truth_allocation("pooled", "managed", pooled, buffer_bytes, __LINE__ - 1);
  check(cudaStreamSynchronize(stream));
  std::memset(pooled, 0, buffer_bytes);
  touch<350><<<blocks, threads, 0, stream>>>(pooled, buffer_ints, 2'000);
  truth_kernel(touch_name<350>(), pooled, buffer_bytes);
  check(cudaFreeAsync(pooled, stream));
  synchronize();
  check(cudaMemPoolDestroy(pool));
#else
  std::fprintf(stderr, "managed pools need CUDA 13\n");
  std::exit(77);
#endif
}

void pinned_memory() {
  int* pinned;
  check(cudaMallocHost(&pinned, buffer_bytes));
  truth_allocation("pinned", "pinned", pinned, buffer_bytes, __LINE__ - 1);
  int* registered = static_cast<int*>(std::aligned_alloc(page_bytes, buffer_bytes));
  check(cudaHostRegister(registered, buffer_bytes, cudaHostRegisterMapped));
  truth_allocation("", "", registered, buffer_bytes, __LINE__ - 1);
  for (int* data : {pinned, registered}) {
    std::memset(data, 0, buffer_bytes);
    int* on_device;
    check(cudaHostGetDevicePointer(&on_device, data, 0));
    touch_now<360>(on_device);
    expect_all(data, buffer_ints, 1);
  }
  check(cudaFreeHost(pinned));
  check(cudaHostUnregister(registered));
  std::free(registered);
}

void device_reset() {
  for (int life = 0; life < 2; ++life) {
    int* data = host_buffer();
    touch_now<370>(data);
    expect_all(data, buffer_ints, 1);
    truth_allocation("", "managed", data, buffer_bytes, 0);
    if (life == 0) check(cudaDeviceReset());
  }
}

// The GPU is idle by then: killing a process in the middle of a kernel is no test for a shared card.
void self_kill() {
  int* doomed;
  guarded_malloc_managed(&doomed, buffer_bytes);
  truth_allocation("doomed", "managed", doomed, buffer_bytes, __LINE__ - 1);
  std::memset(doomed, 0, buffer_bytes);
  touch_now<380>(doomed);
  truth_kernel(touch_name<380>(), doomed, buffer_bytes);
  expect_all(doomed, buffer_ints, 1);
  std::fflush(stdout);
  std::raise(SIGKILL);
}
