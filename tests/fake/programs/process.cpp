// What a process does besides CUDA: it ends, forks, waits, handles signals and hosts other tools.
#include <cudaProfiler.h>
#include <cupti.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "programs/scenario.hpp"

SCENARIO(init) { check(cuInit(0)); }
SCENARIO(reset) { check(cudaDeviceReset()); }
SCENARIO(profiler_start) { check(cuProfilerStart()); }
SCENARIO(profiler_stop) { check(cuProfilerStop()); }
SCENARIO(sleep) { sleep_ms(number); }
SCENARIO(exit) { std::exit(static_cast<int>(number)); }
SCENARIO(exit_at_once) { _exit(static_cast<int>(number)); }
SCENARIO(raise) { std::raise(static_cast<int>(number)); }

// Says its pid, then waits for a line or the end of its input.
SCENARIO(pause) {
  std::printf("paused %d\n", getpid());
  for (int next = 0; next != '\n' && next != EOF;) next = std::getchar();
}

SCENARIO(exec) { execl("/proc/self/exe", "fake_app", "ping_pong=2", nullptr); }

// The child runs the exit handlers that it inherited.
SCENARIO(fork) {
  if (fork() == 0) std::exit(7);
  int status = 0;
  wait(&status);
  std::printf("child %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}

SCENARIO(fork_and_raise) {
  if (fork() == 0) _exit(std::raise(static_cast<int>(number)));
  int status = 0;
  wait(&status);
  std::printf("child died of %d\n", WTERMSIG(status));
}

// As a backup or a search for input files would.
SCENARIO(read_tmpdir) {
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(std::filesystem::temp_directory_path())) {
    if (file.is_regular_file()) std::ifstream(file.path()).get();
  }
}

// As a program does that closes the descriptors that it does not know.
SCENARIO(close_status) {
  for (int file = 3; file < 100; ++file) {
    std::error_code closed;
    if (std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), closed).filename() == "status")
      close(file);
  }
}

SCENARIO(overflow_stack) {
  volatile char frame[4096] = {1};
  if (frame[0] != 0) overflow_stack_scenario(number);
}

// The parent exits, and the child carries on with the scenarios that follow.
SCENARIO(daemon) {
  if (fork() != 0) _exit(0);
}

SCENARIO(exit_on) {
  std::signal(static_cast<int>(number), [](int) { _exit(42); });
}

// A handler that recovers, as a garbage collector's would.
static sigjmp_buf recovery;

SCENARIO(recover_from_segv) {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* info, void*) {
    siglongjmp(recovery, info->si_addr == nullptr ? 1 : 2);
  };
  sigaction(SIGSEGV, &action, nullptr);
}

// The address may be null on purpose.
__attribute__((no_sanitize("undefined"))) static void read_unchecked(long address) {
  asm volatile("" : : "r"(*reinterpret_cast<volatile char*>(address)));
}

SCENARIO(segv) {
  if (const int how = sigsetjmp(recovery, 1)) {
    std::printf("recovered %d\n", how);
  } else {
    read_unchecked(number);
  }
}

// What torch.profiler does: it registers its own buffers without being the subscriber.
SCENARIO(take_buffers) {
  static uint8_t buffer[1 << 20];
  cuptiActivityRegisterCallbacks(
      [](uint8_t** start, size_t* bytes, size_t* most_records) {
        *start = buffer;
        *bytes = sizeof buffer;
        *most_records = 0;
      },
      [](CUcontext, uint32_t, uint8_t*, size_t, size_t) {});
}

SCENARIO(finalize_cupti) { cuptiFinalize(); }
