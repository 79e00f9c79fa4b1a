// Programs that die of a bad address. Each runs cleanly when given the further argument "fixed".
// A bad access is always made by a single thread, which spares the GPU a storm of fatal faults.
#include <vector>

#include "device.cuh"
#include "managed.hpp"

constexpr size_t buffer_bytes = 8 * MiB;

__global__ void write_at(int* data, size_t index) { data[index] = 1; }

// An address that belongs to nothing. It stands for one that a compiler has miscomputed.
__device__ int* wild_address() { return reinterpret_cast<int*>(0x0123'4567'8000); }

// Adds an offset in bytes to an int*, and so writes 3 GiB past the end of a 1 GiB buffer.
void byte_offset(bool fixed) {
  int *samples, *unrelated;
  guarded_malloc_managed(&samples, 1 * GiB);
  check(cudaMalloc(&unrelated, 512));
  const size_t last_int_offset = 1 * GiB - sizeof(int);
  size_t index = fixed ? last_int_offset / sizeof(int) : last_int_offset;
  void* arguments[] = {&samples, &index};
  check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(write_at), 1, 1, arguments));
  synchronize();
  guarded_free(samples);
}

// Copies from the address of a pointer and ignores the error. Then it resets the device between two launches.
void use_after_reset(bool fixed) {
  int* state;
  check(cudaMalloc(&state, buffer_bytes));
  write_at<<<1, 1>>>(state, 0);
  synchronize();
  int result = 0;
  cudaMemcpy(&result, fixed ? static_cast<void*>(state) : &state, sizeof result, cudaMemcpyDeviceToHost);
  cudaGetLastError();
  if (!fixed) check(cudaDeviceReset());
  write_at<<<1, 1>>>(state, 0);
  synchronize();
}

void host_use_after_reset(bool fixed) {
  int* results;
  guarded_malloc_managed(&results, buffer_bytes);
  write_at<<<1, 1>>>(results, 0);
  synchronize();
  if (!fixed) check(cudaDeviceReset());
  expect(results[0] == 1);
}

__global__ void sum_first_column(int* const* rows, int row_count, bool miscompiled) {
  const volatile int* scratch = miscompiled ? wild_address() : rows[0];
  for (int row = 1; row < row_count; ++row) rows[0][0] += rows[row][0] + *scratch;
}

// Every argument is valid and no memory is managed, yet the kernel reads an address that never existed.
void wild_read(bool fixed) {
  std::vector<int*> rows(4);
  for (int*& row : rows) check(cudaMalloc(&row, page_bytes));
  int** row_table;
  check(cudaMalloc(&row_table, rows.size() * sizeof(int*)));
  check(cudaMemcpy(row_table, rows.data(), rows.size() * sizeof(int*), cudaMemcpyHostToDevice));
  sum_first_column<<<1, 1>>>(row_table, rows.size(), !fixed);
  synchronize();
}

void gpu_use_after_free(bool fixed) {
  int* particles;
  guarded_malloc_managed(&particles, buffer_bytes);
  write_at<<<1, 1>>>(particles, 0);
  synchronize();
  if (!fixed) guarded_free(particles);
  write_at<<<1, 1>>>(particles, 0);
  synchronize();
}

void host_use_after_free(bool fixed) {
  int* results;
  guarded_malloc_managed(&results, buffer_bytes);
  write_at<<<1, 1>>>(results, 0);
  synchronize();
  if (!fixed) guarded_free(results);
  expect(results[0] == 1);
}

void null_pointer(bool fixed) {
  int* output = nullptr;
  if (fixed) check(cudaMalloc(&output, buffer_bytes));
  write_at<<<1, 1>>>(output, 3);
  synchronize();
}

// This is legal, and so runs cleanly, on a system with HMM or ATS.
void host_pointer_on_gpu(bool fixed) {
  std::vector<int> on_host(1024);
  int* output = on_host.data();
  if (fixed) check(cudaMalloc(&output, buffer_bytes));
  write_at<<<1, 1>>>(output, 0);
  synchronize();
}

void device_pointer_on_host(bool fixed) {
  int* on_device;
  check(cudaMalloc(&on_device, buffer_bytes));
  write_at<<<1, 1>>>(on_device, 0);
  synchronize();
  int copy = 0;
  if (fixed) check(cudaMemcpy(&copy, on_device, sizeof copy, cudaMemcpyDeviceToHost));
  expect((fixed ? copy : on_device[0]) == 1);
}

constexpr int stream_count = 4;
constexpr int bad_launch = 637;

__global__ void hold_stream(unsigned duration_us) { spin(duration_us); }

__global__ void step(int* steps_done, int bad_step) {
  if ((*steps_done)++ == bad_step) *wild_address() = 1;
}

// 100 launches are waited for. 1,000 more queue up on four streams, and the next call is a cudaFree.
template <class Launch>
void queue_a_thousand(Launch launch) {
  cudaStream_t streams[stream_count];
  int* counters[stream_count];
  for (int i = 0; i < stream_count; ++i) {
    streams[i] = new_stream();
    check(cudaMalloc(&counters[i], 2 * MiB));
    check(cudaMemsetAsync(counters[i], 0, sizeof(int), streams[i]));
  }
  for (int i = 0; i < 100; ++i) launch(i, streams[i % stream_count], counters[i % stream_count]);
  synchronize();
  for (const cudaStream_t stream : streams) hold_stream<<<1, 1, 0, stream>>>(100'000);
  for (int i = 100; i < 1100; ++i) launch(i, streams[i % stream_count], counters[i % stream_count]);
  check(cudaFree(counters[0]));
  synchronize();
}

// One launch is given a buffer that has been freed.
void one_bad_argument(bool fixed) {
  int* retired;
  guarded_malloc_managed(&retired, buffer_bytes);
  queue_a_thousand([&](int i, cudaStream_t stream, int* counter) {
    if (i == 99 && !fixed) guarded_free(retired);
    step<<<1, 1, 0, stream>>>(i == bad_launch ? retired : counter, -1);
  });
}

// The launches of a stream are all alike, and one of them goes wrong because of what it finds in memory.
void one_bad_of_many_alike(bool fixed) {
  queue_a_thousand([&](int i, cudaStream_t stream, int* counter) {
    const bool doomed_stream = !fixed && i % stream_count == bad_launch % stream_count;
    step<<<1, 1, 0, stream>>>(counter, doomed_stream ? bad_launch / stream_count : -1);
  });
}

int main(int argc, char** argv) {
  return run_example(argc, argv,
                     {{"byte-offset", byte_offset},
                      {"use-after-reset", use_after_reset},
                      {"host-use-after-reset", host_use_after_reset},
                      {"wild-read", wild_read},
                      {"gpu-use-after-free", gpu_use_after_free},
                      {"host-use-after-free", host_use_after_free},
                      {"null-pointer", null_pointer},
                      {"host-pointer-on-gpu", host_pointer_on_gpu},
                      {"device-pointer-on-host", device_pointer_on_host},
                      {"one-bad-argument", one_bad_argument},
                      {"one-bad-of-many-alike", one_bad_of_many_alike}});
}
