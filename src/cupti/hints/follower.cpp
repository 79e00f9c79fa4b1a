#include "cupti/hints/follower.hpp"

#include <link.h>

#include <algorithm>

#include "base/files.hpp"
#include "cupti/call_stacks.hpp"
#include "record/clock.hpp"

namespace uvmprof::cupti::hints {
namespace {

using record::HintResult;
using record::Plan;
using record::SiteKind;

constexpr uint32_t kNoSite = UINT32_MAX;

// The site of that kind whose call is innermost on the stack.
uint32_t innermost_site(const Plan& plan, SiteKind kind, std::span<const uint64_t> return_addresses) {
  std::vector<std::pair<std::string, uint64_t>> modules;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* state) {
        const std::string path = *info->dlpi_name == '\0' ? link_target("/proc/self/exe") : info->dlpi_name;
        static_cast<decltype(modules)*>(state)->emplace_back(path.substr(path.rfind('/') + 1),
                                                             info->dlpi_addr);
        return 0;
      },
      &modules);
  uint32_t found = kNoSite;
  for (uint32_t index = 0; index < plan.sites.size(); ++index) {
    const Plan::Site& site = plan.sites[index];
    for (const auto& [name, load_bias] : modules) {
      if (site.kind != kind || site.module != name) continue;
      const auto frame = std::ranges::find(return_addresses, load_bias + site.offset + 1);
      if (frame == return_addresses.end()) continue;
      found = index;
      return_addresses = {return_addresses.begin(), frame};
    }
  }
  return found;
}

void set_once(record::PlanOutcome::Number& time_ns) {
  if (int64_t unset = 0; time_ns.load(std::memory_order_relaxed) == unset) {
    time_ns.compare_exchange_strong(unset, record::now_ns());
  }
}

void raise_to(record::PlanOutcome::Number& most, int64_t value) {
  for (int64_t seen = most; seen < value && !most.compare_exchange_weak(seen, value);) {
  }
}

}  // namespace

Follower::Follower(Plan plan, record::PlanOutcome& outcome)
    : plan_(std::move(plan)),
      outcome_(outcome),
      sites_(plan_.sites.size()),
      addresses_(plan_.buffers.size()) {
  for (size_t index = 0; index < sites_.size(); ++index) {
    const Plan::Site& site = plan_.sites[index];
    if (site.module.empty()) anywhere_[static_cast<size_t>(site.kind)] = &sites_[index];
  }
  for (size_t index = 0; index < addresses_.size(); ++index)
    sites_[plan_.buffers[index].site].buffers.push_back(index);
  for (const Plan::Hint& hint : plan_.hints) sites_[hint.site].hints.push_back(&hint);
  ++outcome_.processes;
}

std::array<Follower::Site*, 2> Follower::sites_here(SiteKind kind) {
  // A launch and an allocation never have the same stack, so one answer for each stack will do.
  const uint32_t index = cached_by_stack(
      [this, kind](std::span<const uint64_t> addresses) { return innermost_site(plan_, kind, addresses); });
  return {index == kNoSite ? nullptr : &sites_[index], anywhere_[static_cast<size_t>(kind)]};
}

int64_t Follower::count_call(Site& site) {
  raise_to(outcome_.site_calls[&site - sites_.data()], ++site.calls);
  return site.calls;
}

void Follower::note_time() { outcome_.last_call_ns.store(record::now_ns(), std::memory_order_relaxed); }

void Follower::note_moment(int64_t moment) {
  if (moment < record::kMostMoments) set_once(outcome_.moments_ns[moment]);
}

void Follower::on_launch(const Call& call, CUstream stream) {
  const std::array sites = sites_here(SiteKind::launch);
  std::unique_lock lock(mutex_);
  // A captured launch does not run, so the profile did not count it either.
  if (captures_ > 0 && is_capturing(stream)) return;
  note_moment(record::moment_of_launch(++launches_));
  ++outcome_.launches;
  std::vector<Due> now;
  for (Site* site : sites) {
    if (site == nullptr) continue;
    const int64_t number = count_call(*site);
    for (const Plan::Hint* hint : site->hints) {
      if (!hint->calls.contains(number)) continue;
      if (!record::moves_to_host(hint->action)) {
        now.push_back({hint, call.data->context, stream});
      } else {
        std::erase_if(after_wait_, [&](const Due& earlier) { return earlier.hint == hint; });
        after_wait_.push_back({hint, call.data->context, stream});
      }
    }
  }
  inject(call, now, lock);
}

void Follower::on_wait(const Call& call, CUstream stream) {
  std::unique_lock lock(mutex_);
  note_moment(record::moment_of_wait_after(launches_));
  std::vector<Due> now;
  std::erase_if(after_wait_, [&](const Due& due) {
    if (due.context != call.data->context || (stream != nullptr && stream != due.stream)) return false;
    // The launch's own stream may have been destroyed since.
    now.push_back({due.hint, due.context, stream != nullptr ? stream : CU_STREAM_LEGACY});
    return true;
  });
  inject(call, now, lock);
  note_time();
}

void Follower::on_allocation(const Call& call, uint64_t address, int64_t bytes) {
  const std::array sites = sites_here(SiteKind::allocation);
  std::unique_lock lock(mutex_);
  set_once(outcome_.first_allocation_ns);
  // Reset and destroyed contexts free their memory without a call for each allocation.
  std::ranges::replace(addresses_, address, 0);
  std::vector<Due> now;
  for (Site* site : sites) {
    if (site == nullptr) continue;
    const int64_t number = count_call(*site);
    for (const size_t index : site->buffers) {
      const Plan::Buffer& buffer = plan_.buffers[index];
      if (!buffer.calls.contains(number)) continue;
      addresses_[index] = bytes == buffer.bytes ? address : 0;
      if (bytes == buffer.bytes) {
        ++outcome_.buffers_found[index];
      } else {
        outcome_.other_bytes[index] = bytes;
      }
    }
    for (const Plan::Hint* hint : site->hints) {
      if (hint->calls.contains(number)) now.push_back({hint, call.data->context, CU_STREAM_LEGACY});
    }
  }
  inject(call, now, lock);
  note_time();
}

void Follower::on_free(uint64_t address) {
  const std::lock_guard lock(mutex_);
  std::ranges::replace(addresses_, address, 0);
}

void Follower::on_capture(bool begins) {
  const std::lock_guard lock(mutex_);
  captures_ = std::max(0, captures_ + (begins ? 1 : -1));
}

void Follower::inject(const Call& call, std::span<const Due> due, std::unique_lock<std::mutex>& lock) {
  if (due.empty()) return;
  const auto count = [&](HintResult result) { ++outcome_.results[static_cast<size_t>(result)]; };
  // Even a call on another stream, or in another thread, can spoil a capture.
  const bool capturing = captures_ > 0;
  std::vector<Injection> injections;
  for (const auto& [hint, context, stream] : due) {
    const uint64_t address = addresses_[hint->buffer];
    if (capturing || address == 0) {
      count(capturing ? HintResult::capturing : HintResult::no_buffer);
    } else {
      injections.push_back(
          {hint->action, address + hint->offset, static_cast<uint64_t>(hint->bytes), stream});
    }
  }
  lock.unlock();
  // One that blocks must not wait for one that need not.
  std::ranges::stable_sort(injections, {}, &Injection::action);
  // Behind unfinished work, a prefetch to the host could make the program wait for a kernel that waits for
  // it.
  const auto first_to_host = std::ranges::find_if(injections, record::moves_to_host, &Injection::action);
  const bool is_busy =
      first_to_host != injections.end() && !(is_idle(first_to_host->stream) && is_idle(CU_STREAM_LEGACY));
  for (const Injection& injection : injections) {
    count(is_busy && record::moves_to_host(injection.action) ? HintResult::busy
                                                             : injector_.inject(call, injection));
  }
}

}  // namespace uvmprof::cupti::hints
