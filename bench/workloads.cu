// The benchmark workloads. Their migrated bytes follow from arithmetic, so results are checked on the GPU:
// a read by the host would move pages back.
#include "device.cuh"
#include "managed.hpp"

using Total = unsigned long long;

__global__ void add_to_total(const int* data, size_t n, size_t stride, Total* total) {
  Total sum = 0;
  for (size_t i = thread_index() * stride; i < n; i += thread_count() * stride) sum += data[i];
  if (sum != 0) atomicAdd(total, sum);
}

__device__ void increment(int* data, size_t n) {
  for (size_t i = thread_index(); i < n; i += thread_count()) data[i] += 1;
}

__global__ void update(int* data, size_t n) { increment(data, n); }
__global__ void update_left(int* data, size_t n) { increment(data, n); }
__global__ void update_right(int* data, size_t n) { increment(data, n); }
__global__ void empty(int*, size_t) {}

__global__ void add_at_random(int* data, size_t n, uint32_t first_draw) {
  atomicAdd(&data[scramble(first_draw + thread_index()) % n], 1);
}

Total* new_total() {
  Total* total;
  check(cudaMalloc(&total, sizeof(Total)));
  check(cudaMemset(total, 0, sizeof(Total)));
  return total;
}

Total take_total(Total* total) {
  Total value = 0;
  check(cudaMemcpy(&value, total, sizeof value, cudaMemcpyDeviceToHost));
  check(cudaFree(total));
  return value;
}

Total sum_on_gpu(const int* data, size_t n, size_t stride) {
  Total* total = new_total();
  add_to_total<<<256, 256>>>(data, n, stride, total);
  return take_total(total);
}

// 8 uploads and 7 downloads of 256 MiB: 3,840 MiB. Given a duration, it goes on for that long instead.
void sweep(double duration_s) {
  const size_t n = 256 * MiB / sizeof(int);
  int* data;
  guarded_malloc_managed(&data, n * sizeof(int));
  const Stopwatch stopwatch;
  int round = 0;
  for (; duration_s > 0 ? stopwatch.elapsed_ms() < duration_s * 1000 : round < 8; ++round) {
    for (size_t i = 0; i < n; i += ints_per_page) data[i] = round;
    update<<<1024, 256>>>(data, n);
    synchronize();
  }
  stopwatch.print();
  std::printf("rounds: %d\n", round);
  expect(sum_on_gpu(data, n, ints_per_page) == round * (n / ints_per_page));
  guarded_free(data);
}

// 4 uploads and 3 downloads of 512 MiB: 3,584 MiB. The first prefetch only creates pages, which start as
// zero.
void scatter(double) {
  const size_t n = 512 * MiB / sizeof(int);
  const uint32_t rounds = 4;
  const uint32_t draws = 1 << 20;
  int* data;
  guarded_malloc_managed(&data, n * sizeof(int));
  const Stopwatch stopwatch;
  for (uint32_t round = 0; round < rounds; ++round) {
    check(prefetch(data, n * sizeof(int), host));
    synchronize();
    add_at_random<<<draws / 256, 256>>>(data, n, round * draws);
    synchronize();
  }
  stopwatch.print();
  expect(sum_on_gpu(data, n, 1) == rounds * draws);
  guarded_free(data);
}

// 15 uploads and 14 downloads of twice 32 MiB: 1,856 MiB.
void two_streams(double) {
  const size_t n = 32 * MiB / sizeof(int);
  const int rounds = 15;
  int *left, *right;
  guarded_malloc_managed(&left, n * sizeof(int));
  guarded_malloc_managed(&right, n * sizeof(int));
  const cudaStream_t left_stream = new_stream();
  const cudaStream_t right_stream = new_stream();
  preload(update_left, update_right);
  const Stopwatch stopwatch;
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < n; ++i) left[i] = round;
    for (size_t i = 0; i < n; ++i) right[i] = round;
    update_left<<<32, 256, 0, left_stream>>>(left, n);
    update_right<<<32, 256, 0, right_stream>>>(right, n);
    synchronize();
  }
  stopwatch.print();
  expect(sum_on_gpu(left, n, 1) == rounds * n && sum_on_gpu(right, n, 1) == rounds * n);
  guarded_free(left);
  guarded_free(right);
}

void one_page(double) {
  const int rounds = 2000;
  int* counter;
  guarded_malloc_managed(&counter, page_bytes);
  *counter = 0;
  const Stopwatch stopwatch;
  for (int round = 0; round < rounds; ++round) {
    *counter += 1;
    update<<<1, 1>>>(counter, 1);
    synchronize();
  }
  stopwatch.print();
  expect(*counter == 2 * rounds);
  guarded_free(counter);
}

// The kernel does nothing, but it is given a managed pointer so that recording arguments has its usual cost.
void launches(double) {
  int* unused;
  guarded_malloc_managed(&unused, page_bytes);
  const Stopwatch stopwatch;
  for (int launch = 0; launch < 300'000; ++launch) empty<<<1, 1>>>(unused, 0);
  synchronize();
  stopwatch.print();
  guarded_free(unused);
}

// One upload of 32 MiB, and then hundreds of launches that find the data in place.
void resident(double) {
  const size_t n = 32 * MiB / sizeof(int);
  const int launches = 800;
  int* data;
  guarded_malloc_managed(&data, n * sizeof(int));
  for (size_t i = 0; i < n; ++i) data[i] = 0;
  const Stopwatch stopwatch;
  for (int launch = 0; launch < launches; ++launch) update<<<1024, 256>>>(data, n);
  synchronize();
  stopwatch.print();
  expect(sum_on_gpu(data, n, 1) == launches * n);
  guarded_free(data);
}

void allocations(double) {
  const size_t n = 64 * KiB / sizeof(int);
  const int rounds = 1500;
  Total* total = new_total();
  const Stopwatch stopwatch;
  for (int round = 0; round < rounds; ++round) {
    int* buffer;
    guarded_malloc_managed(&buffer, n * sizeof(int));
    for (size_t i = 0; i < n; i += ints_per_page) buffer[i] = 1;
    add_to_total<<<1, 32>>>(buffer, n, ints_per_page, total);
    synchronize();
    guarded_free(buffer);
  }
  stopwatch.print();
  expect(take_total(total) == rounds * (n / ints_per_page));
}

// CUDA's start-up and little else.
void nothing(double) {
  int* counter;
  guarded_malloc_managed(&counter, page_bytes);
  const Stopwatch stopwatch;
  *counter = 0;
  update<<<1, 1>>>(counter, 1);
  synchronize();
  stopwatch.print();
  expect(*counter == 1);
  guarded_free(counter);
}

int main(int argc, char** argv) {
  auto* workload = choose<void(double)>(argc, argv, "NAME [SECONDS, for sweep]",
                                        {{"sweep", sweep},
                                         {"scatter", scatter},
                                         {"two-streams", two_streams},
                                         {"one-page", one_page},
                                         {"launches", launches},
                                         {"resident", resident},
                                         {"allocations", allocations},
                                         {"nothing", nothing}});
  double duration_s = 0;
  if (argc > 2) {
    char* rest = nullptr;
    duration_s = std::strtod(argv[2], &rest);
    if (argc > 3 || workload != sweep || *rest != '\0' || !(duration_s > 0 && duration_s <= 3600)) {
      std::fprintf(stderr, "%s: only sweep takes a duration, in seconds up to 3600\n", argv[0]);
      return 2;
    }
  }
  workload(duration_s);
}
