#include "cupti/signals.hpp"

#include <ucontext.h>
#include <unwind.h>

#include <csignal>

#include "cupti/paging_source.hpp"
#include "cupti/recorder.hpp"

namespace uvmprof::cupti {
namespace {

struct sigaction earlier_segv;
struct sigaction earlier_bus;

struct sigaction& earlier_action(int number) {
  return number == SIGSEGV ? earlier_segv : earlier_bus;
}

struct Fault {
  uint64_t pc;
  record::Access access;
};

Fault fault_in(const ucontext_t& context) {
#if defined(__x86_64__)
  constexpr greg_t kPageFaultTrap = 14;
  constexpr greg_t kWriteBit = 2;
  const greg_t* registers = context.uc_mcontext.gregs;
  const record::Access access =
      (registers[REG_ERR] & kWriteBit) != 0 ? record::Access::write : record::Access::read;
  return {static_cast<uint64_t>(registers[REG_RIP]),
          registers[REG_TRAPNO] == kPageFaultTrap ? access : record::Access::unknown};
#else
  return {context.uc_mcontext.pc, record::Access::unknown};
#endif
}

// Adds the callers of the faulting instruction, each as it is found: the stack may be too broken to finish.
void unwind_into(record::Status& status) {
  struct Walk {
    record::Status& status;
    bool past_handler = false;
  } walk{status};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* state) {
        Walk& walk = *static_cast<Walk*>(state);
        const uint64_t address = _Unwind_GetIP(context);
        const uint32_t frames = walk.status.signal_frames;
        if (address == 0 || frames >= walk.status.signal_stack.size()) return _URC_END_OF_STACK;
        if (walk.past_handler) {
          walk.status.signal_stack[frames] = address;
          walk.status.signal_frames = frames + 1;
        }
        walk.past_handler |= address == walk.status.signal_stack[0];
        return _URC_NO_REASON;
      },
      &walk);
}

void note_signal(int number, const siginfo_t& info, const ucontext_t& context, bool is_fatal) {
  static std::atomic_flag busy;
  if (info.si_code <= 0 || !is_recording() || busy.test_and_set()) return;  // at most 0: sent, not a fault
  record::Status& status = recorder().journal().status();
  const Fault fault = fault_in(context);
  status.signal = {.time_ns = record::now_ns(),
                   .address = reinterpret_cast<uint64_t>(info.si_addr),
                   .thread = static_cast<uint32_t>(gettid()),
                   .number = number,
                   .code = info.si_code,
                   .access = fault.access};
  status.signal_stack[0] = fault.pc;
  status.signal_frames = 1;
  // Unwinding a broken stack can itself fault, which is harmless only if the process is dying of SIGSEGV
  // anyway.
  if (is_fatal) {
    publish_before_death();
    unwind_into(status);
  }
  busy.clear();
}

void on_signal(int number, siginfo_t* info, void* context) {
  const int program_errno = errno;
  const struct sigaction earlier = earlier_action(number);
  const bool has_handler = earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN;
  note_signal(number, *info, *static_cast<const ucontext_t*>(context), !has_handler && number == SIGSEGV);
  errno = program_errno;
  if (has_handler) {
    return (earlier.sa_flags & SA_SIGINFO) != 0 ? earlier.sa_sigaction(number, info, context)
                                                : earlier.sa_handler(number);
  }
  // A fault happens again on return, and the core dump shows it as it was. A sent signal is sent again.
  sigaction(number, &earlier, nullptr);
  if (info->si_code <= 0) raise(number);
}

}  // namespace

void watch_signals() {
  for (const int number : {SIGSEGV, SIGBUS}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_sigaction == on_signal) continue;
    earlier_action(number) = action;
    action.sa_sigaction = on_signal;
    action.sa_flags |= SA_SIGINFO;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace uvmprof::cupti
