// Runs that puzzle their authors: errors far from their cause, and programs that fail only elsewhere.
// Each has a twin without the puzzle, chosen by the further argument "fixed".
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <vector>

#include "device.cuh"
#include "managed.hpp"

__global__ void fill(int* data, size_t n, int value) {
  for (size_t i = thread_index(); i < n; i += thread_count()) data[i] = value;
}

__global__ void process_chunk(int* chunk, int* const* chunk_table, int index) {
  *chunk = chunk_table[index] == chunk;
  spin(30'000);
}

// To build each launch's arguments, the host reads a managed table while earlier kernels still run. That is
// legal on Linux from Pascal on, and fatal on older GPUs, Windows and WSL.
void managed_pointer_table(bool fixed) {
  const int chunk_count = 4;
  int** chunk_table;
  guarded_malloc_managed(&chunk_table, chunk_count * sizeof(int*));
  int* host_table[chunk_count];
  cudaStream_t streams[chunk_count];
  for (int i = 0; i < chunk_count; ++i) {
    check(cudaMalloc(&host_table[i], page_bytes));
    chunk_table[i] = host_table[i];
    streams[i] = new_stream();
  }
  preload(process_chunk);
  for (int i = 0; i < chunk_count; ++i) {
    int* chunk = fixed ? host_table[i] : chunk_table[i];
    process_chunk<<<1, 1, 0, streams[i]>>>(chunk, chunk_table, i);
    std::this_thread::sleep_for(std::chrono::milliseconds(4));
  }
  synchronize();
}

// Allocates and frees fifty buffers of mixed sizes, round after round. It looks like a leak and is none.
// A driver has been known to fail a valid access in such a program; today's run it cleanly.
void allocation_churn(bool fixed) {
  const int rounds = 200;
  std::vector<int*> buffers(50);
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < buffers.size(); ++i) {
      const size_t bytes = i == 0 ? 3 * MiB : size_t{256} << (scramble(i) % 9);
      if (round == 0 || !fixed) guarded_malloc_managed(&buffers[i], bytes);
      if (i % 10 == static_cast<size_t>(round % 10)) fill<<<1, 64>>>(buffers[i], 64, round);
    }
    synchronize();
    if (fixed && round + 1 < rounds) continue;
    for (int* buffer : buffers) guarded_free(buffer);
  }
}

// Like many libraries, this one reads its switch once, when it is first used.
bool library_uses_managed_memory() {
  static const bool chosen = std::getenv("EXAMPLE_MANAGED_MEMORY") != nullptr;
  return chosen;
}

// Sets the switch too late, so nothing is managed.
void ignored_switch(bool fixed) {
  if (!fixed) library_uses_managed_memory();
  setenv("EXAMPLE_MANAGED_MEMORY", "1", 1);
  int* field;
  if (library_uses_managed_memory()) {
    guarded_malloc_managed(&field, 2 * MiB);
  } else {
    check(cudaMalloc(&field, 2 * MiB));
  }
  fill<<<1, 256>>>(field, 256, 1);
  synchronize();
}

// A block may have 1,024 threads at most. Nobody checks the launch, and the program ends as if all were well.
void rejected_launch(bool fixed) {
  int* result;
  guarded_malloc_managed(&result, 2048 * sizeof(int));
  result[0] = 0;
  fill<<<fixed ? 8 : 1, fixed ? 256 : 2048>>>(result, 2048, 42);
  check(cudaDeviceSynchronize());
  std::printf("result: %d\n", result[0]);
}

// A kernel's illegal address surfaces in a cudaFree, and then in every call after it.
void echoed_error(bool fixed) {
  std::vector<int*> buffers(8);
  for (int*& buffer : buffers) check(cudaMalloc(&buffer, 2 * MiB));
  fill<<<1, 1>>>(fixed ? buffers[0] : nullptr, 1, 1);
  cudaError_t status = cudaSuccess;
  for (int* buffer : buffers) {
    status = cudaFree(buffer);
    std::printf("cudaFree: %s\n", cudaGetErrorString(status));
  }
  check(status);
}

// "Unified memory is on", but the large request is a plain cudaMalloc. Being larger than the card, it is
// refused at once and takes no memory.
void out_of_memory(bool fixed) {
  int *inputs, *workspace;
  guarded_malloc_managed(&inputs, 16 * MiB);
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes));
  check(cudaMalloc(&workspace, fixed ? 16 * MiB : 2 * total_bytes));
}

// Device numbers start at 0, so the number of devices is not one of them.
void bad_prefetch(bool fixed) {
  int* inputs;
  guarded_malloc_managed(&inputs, 2 * MiB);
  int device_count = 0;
  check(cudaGetDeviceCount(&device_count));
  check(prefetch(inputs, 2 * MiB, fixed ? gpu : device_count));
  synchronize();
}

void work_on_a_share() {
  int* share;
  guarded_malloc_managed(&share, 2 * MiB);
  std::memset(share, 0, 2 * MiB);
  fill<<<8, 256>>>(share, 2 * MiB / sizeof(int), 1);
  synchronize();
}

// Of three workers one returns, one calls _exit and one is killed. The parent never uses CUDA.
void workers(bool fixed) {
  for (const char* ending : {"return", "_exit", "kill"}) {
    const pid_t worker = fork();
    expect(worker >= 0);
    if (worker > 0) continue;
    work_on_a_share();
    std::printf("worker %d: %s\n", getpid(), fixed ? "return" : ending);
    std::fflush(stdout);
    if (!fixed && std::strcmp(ending, "_exit") == 0) _exit(0);
    if (!fixed && std::strcmp(ending, "kill") == 0) std::raise(SIGKILL);
    return;
  }
  while (wait(nullptr) > 0) continue;
}

// The new version of a library checks its input on the host, so the weights no longer stay on the GPU.
// "fixed" is the old version. Compare the two with `uvmprof diff` and `uvmprof check`.
void library_upgrade(bool fixed) {
  const size_t n = 16 * MiB / sizeof(int);
  int* weights;
  guarded_malloc_managed(&weights, n * sizeof(int));
  std::memset(weights, 0, n * sizeof(int));
  const Stopwatch stopwatch;
  for (int iteration = 0; iteration < 10; ++iteration) {
    for (size_t i = 0; !fixed && i < n; i += ints_per_page) expect(weights[i] == iteration);
    fill<<<256, 256>>>(weights, n, iteration + 1);
    synchronize();
  }
  stopwatch.print();
  guarded_free(weights);
}

int main(int argc, char** argv) {
  return run_example(argc, argv,
                     {{"managed-pointer-table", managed_pointer_table},
                      {"allocation-churn", allocation_churn},
                      {"ignored-switch", ignored_switch},
                      {"rejected-launch", rejected_launch},
                      {"echoed-error", echoed_error},
                      {"out-of-memory", out_of_memory},
                      {"bad-prefetch", bad_prefetch},
                      {"workers", workers},
                      {"library-upgrade", library_upgrade}});
}
