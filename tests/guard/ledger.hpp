// Managed bytes counted across processes. Each process owns one slot of a shared file by holding a POSIX
// lock on it. The kernel drops that lock however the process ends, so only locked slots are counted.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace guard {

constexpr int stopped_exit_code = 99;

[[noreturn]] inline void stop(const std::string& reason) {
  std::fprintf(stderr, "cuda guard: stopping process %d: %s\n", getpid(), reason.c_str());
  _exit(stopped_exit_code);
}

class Ledger {
 public:
  Ledger() {
    const char* chosen = std::getenv("UVMPROF_GUARD_FILE");
    path_ = chosen ? chosen : "/tmp/uvmprof-guard-" + std::to_string(getuid());
    file_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    require(file_ >= 0);
  }

  // Records this process's bytes unless the sum over all live processes would pass `limit_bytes`, and
  // returns that sum either way.
  uint64_t update(uint64_t own_bytes, uint64_t limit_bytes) {
    wait_for_lock(turn_slot, F_WRLCK);
    if (own_slot_ == turn_slot) claim_slot();
    uint64_t total_bytes = own_bytes;
    uint64_t bytes = 0;
    for (off_t slot = turn_slot + 1; pread(file_, &bytes, slot_bytes, slot * slot_bytes) > 0; ++slot) {
      if (held_by_another(slot)) total_bytes += bytes;
    }
    if (total_bytes <= limit_bytes) {
      require(pwrite(file_, &own_bytes, slot_bytes, own_slot_ * slot_bytes) == slot_bytes);
    }
    wait_for_lock(turn_slot, F_UNLCK);
    return total_bytes;
  }

 private:
  static constexpr off_t slot_bytes = sizeof(uint64_t);
  // Its lock is the right to read and write the others.
  static constexpr off_t turn_slot = 0;

  static struct flock range(off_t slot, short type) {
    return {.l_type = type, .l_whence = SEEK_SET, .l_start = slot * slot_bytes, .l_len = slot_bytes};
  }

  // A guard that cannot count must not let the program go on.
  void require(bool succeeded) const {
    if (!succeeded) stop("cannot use " + path_ + ": " + std::strerror(errno));
  }

  void wait_for_lock(off_t slot, short type) const {
    struct flock lock = range(slot, type);
    require(TEMP_FAILURE_RETRY(fcntl(file_, F_SETLKW, &lock)) == 0);
  }

  bool held_by_another(off_t slot) const {
    struct flock lock = range(slot, F_WRLCK);
    require(fcntl(file_, F_GETLK, &lock) == 0);
    return lock.l_type != F_UNLCK;
  }

  void claim_slot() {
    own_slot_ = turn_slot + 1;
    while (held_by_another(own_slot_)) ++own_slot_;
    wait_for_lock(own_slot_, F_WRLCK);
  }

  std::string path_;
  int file_;
  off_t own_slot_ = turn_slot;
};

}  // namespace guard
