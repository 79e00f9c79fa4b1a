// Programs that are correct and slow. Each prints its time, and is quicker with the further argument "fixed".
#include "device.cuh"
#include "managed.hpp"

__global__ void fill(int* data, size_t n, int value) {
  for (size_t i = thread_index(); i < n; i += thread_count()) data[i] = value;
}

__global__ void relax(int* data, size_t n) {
  for (size_t i = thread_index(); i < n; i += thread_count()) data[i] += 2;
}

__global__ void smooth_on_gpu(int* data, size_t n) {
  for (size_t i = thread_index(); i < n; i += thread_count()) data[i] -= 1;
}

__attribute__((noinline)) void smooth_on_host(int* data, size_t n) {
  for (size_t i = 0; i < n; ++i) data[i] -= 1;
}

// A solver whose smoother runs on the host, so the whole vector crosses the bus twice in every iteration.
void ping_pong(bool fixed) {
  const size_t n = 16 * MiB / sizeof(int);
  const int iterations = 20;
  int* solution;
  guarded_malloc_managed(&solution, n * sizeof(int));
  check(prefetch(solution, n * sizeof(int), gpu));
  fill<<<256, 256>>>(solution, n, 0);
  preload(relax, smooth_on_gpu);
  synchronize();

  const Stopwatch stopwatch;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    relax<<<256, 256>>>(solution, n);
    synchronize();
    if (fixed) {
      smooth_on_gpu<<<256, 256>>>(solution, n);
    } else {
      smooth_on_host(solution, n);
    }
  }
  synchronize();
  stopwatch.print();
  expect(solution[0] == iterations);
}

constexpr unsigned step_us = 550;

__global__ void gpu_step(int* counts) {
  *counts += 1;
  spin(step_us);
}

void host_step(int* counts) {
  *counts += 1;
  const Stopwatch stopwatch;
  while (stopwatch.elapsed_ms() * 1000 < step_us) continue;
}

// Two unrelated small arrays land on one page. Each side uses only its own, and the page follows them both.
void shared_page(bool fixed) {
  const int steps = 150;
  int ordinary_counts[64];
  int* host_counts = ordinary_counts;
  int* gpu_counts;
  guarded_malloc_managed(&gpu_counts, sizeof ordinary_counts);
  if (!fixed) guarded_malloc_managed(&host_counts, sizeof ordinary_counts);
  *host_counts = 0;
  fill<<<1, 1>>>(gpu_counts, 1, 0);
  preload(gpu_step);
  synchronize();

  const Stopwatch stopwatch;
  for (int step = 0; step < steps; ++step) {
    host_step(host_counts);
    gpu_step<<<1, 1>>>(gpu_counts);
    synchronize();
  }
  stopwatch.print();
  expect(*host_counts == steps && *gpu_counts == steps);
}

// Arrays carved from an untouched pool stall their first kernel, although no data has to move.
void first_touch(bool fixed) {
  const size_t array_ints = 32 * MiB / sizeof(int);
  const int arrays = 8;
  const size_t pool_bytes = arrays * array_ints * sizeof(int);
  int* pool;
  guarded_malloc_managed(&pool, pool_bytes);
  preload(fill);

  const Stopwatch stopwatch;
  if (fixed) check(prefetch(pool, pool_bytes, gpu));
  for (int array = 0; array < arrays; ++array)
    fill<<<1024, 256>>>(pool + array * array_ints, array_ints, array);
  synchronize();
  stopwatch.print();
  expect(pool[array_ints] == 1);
}

// Host and GPU each own half of an array, and each prefetches all of it. Nothing faults, and all of it is
// waste.
void wasted_prefetch(bool fixed) {
  const size_t half_bytes = 32 * MiB;
  const size_t half = half_bytes / sizeof(int);
  const int rounds = 10;
  int* grid;
  guarded_malloc_managed(&grid, 2 * half_bytes);
  int* host_half = grid;
  int* gpu_half = grid + half;
  check(prefetch(host_half, half_bytes, host));
  check(prefetch(gpu_half, half_bytes, gpu));
  preload(fill);
  synchronize();

  const Stopwatch stopwatch;
  for (int round = 1; round <= rounds; ++round) {
    if (!fixed) check(prefetch(grid, 2 * half_bytes, gpu));
    fill<<<256, 256>>>(gpu_half, half, round);
    if (!fixed) check(prefetch(grid, 2 * half_bytes, host));
    synchronize();
    for (size_t i = 0; i < half; i += ints_per_page) host_half[i] = round;
  }
  stopwatch.print();
  expect(*host_half == rounds && *gpu_half == rounds);
}

__global__ void look_up(const int* table, size_t n, int* misses) {
  for (size_t i = thread_index(); i < n; i += thread_count()) {
    if (table[i] != static_cast<int>(i)) atomicAdd(misses, 1);
  }
}

// Both sides only read a table, in turns, and take it from each other although both could keep a copy.
void read_mostly(bool fixed) {
  const size_t n = 16 * MiB / sizeof(int);
  int *table, *misses;
  guarded_malloc_managed(&table, n * sizeof(int));
  for (size_t i = 0; i < n; ++i) table[i] = i;
  check(cudaMalloc(&misses, sizeof(int)));
  check(cudaMemset(misses, 0, sizeof(int)));
  preload(look_up);

  const Stopwatch stopwatch;
  if (fixed) {
    check(advise(table, n * sizeof(int), cudaMemAdviseSetReadMostly, gpu));
    check(prefetch(table, n * sizeof(int), gpu));
  }
  for (int round = 0; round < 20; ++round) {
    look_up<<<256, 256>>>(table, n, misses);
    synchronize();
    for (size_t i = 0; i < n; i += ints_per_page) expect(table[i] == static_cast<int>(i));
  }
  stopwatch.print();
  int miss_count = -1;
  check(cudaMemcpy(&miss_count, misses, sizeof(int), cudaMemcpyDeviceToHost));
  expect(miss_count == 0);
}

constexpr int last_turn = 600;
constexpr unsigned deadline_ms = 1500;

__global__ void take_odd_turns(volatile int* turn) {
  const uint64_t start_ns = gpu_now_ns();
  for (int mine = 1; mine < last_turn; mine += 2) {
    while (*turn != mine) {
      if (gpu_now_ns() - start_ns > deadline_ms * uint64_t{1'000'000}) return;
    }
    *turn = mine + 1;
  }
}

// A kernel and the host poll and update one flag. The driver throttles them, and in the end pins the page.
void thrashing(bool fixed) {
  int* flag;
  guarded_malloc_managed(&flag, page_bytes);
  if (fixed) {
    check(advise(flag, page_bytes, cudaMemAdviseSetPreferredLocation, host));
    check(advise(flag, page_bytes, cudaMemAdviseSetAccessedBy, gpu));
  }
  volatile int* turn = flag;
  *turn = 0;
  preload(take_odd_turns);

  const Stopwatch stopwatch;
  take_odd_turns<<<1, 1>>>(turn);
  for (int mine = 0; mine < last_turn; mine += 2) {
    while (*turn != mine && stopwatch.elapsed_ms() < deadline_ms) continue;
    if (*turn == mine) *turn = mine + 1;
  }
  synchronize();
  stopwatch.print();
  expect(*turn == last_turn);
}

int main(int argc, char** argv) {
  return run_example(argc, argv,
                     {{"ping-pong", ping_pong},
                      {"shared-page", shared_page},
                      {"first-touch", first_touch},
                      {"wasted-prefetch", wasted_prefetch},
                      {"read-mostly", read_mostly},
                      {"thrashing", thrashing}});
}
