// A parent starts three workers: one returns, one calls _exit and one is killed. One profile holds them all.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "device.cuh"
#include "managed.hpp"

__global__ void increment(int* data, size_t n) {
  for (size_t i = thread_index(); i < n; i += thread_count()) ++data[i];
}

void work() {
  const size_t n = 2 * MiB;
  int* data;
  guarded_malloc_managed(&data, n * sizeof(int));
  for (size_t i = 0; i < n; ++i) data[i] = 1;
  increment<<<256, 256>>>(data, n);
  synchronize();
  expect(data[0] == 2);
}

int main() {
  enum Ending { returns, exits_at_once, is_killed };
  for (const Ending ending : {returns, exits_at_once, is_killed}) {
    const pid_t worker = fork();
    expect(worker >= 0);
    if (worker != 0) continue;
    work();
    if (ending == exits_at_once) _exit(7);
    if (ending == is_killed) raise(SIGKILL);
    return 0;
  }
  for (int status = 0; wait(&status) > 0;) {
    std::printf("worker ended with %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  }
}
