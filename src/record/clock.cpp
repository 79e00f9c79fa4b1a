#include "record/clock.hpp"

namespace uvmprof::record {

int64_t now_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace uvmprof::record
