// A GPU access to a known address failed. What the suspects were given outweighs what merely lies at that
// address: an index far out of bounds can land in any old buffer, or in the host's libraries.
#include <algorithm>
#include <set>

#include "analysis/clues/signature.hpp"
#include "analysis/crash/verdict.hpp"
#include "base/readable.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::crash {
namespace {

using store::Allocation;

// A null pointer with a 32-bit index stays below this, and CUDA allocates nothing there.
constexpr int64_t kNullReachBytes = int64_t{1} << 32;
// How far past a pointer of unknown size an access is still put down to it.
constexpr int64_t kStrayReachBytes = int64_t{1} << 30;

// A zero can be a size just as well, unless the signature says otherwise.
bool may_be_pointer(const Given& given) {
  const auto type = parameter_type(given.launch->name, given.argument->parameter);
  return !type || type->is_pointer;
}

bool is_null(const Given& given) { return given.argument->address == 0 && may_be_pointer(given); }

bool is_stray(const Given& given) {
  return given.argument->allocation_id == 0 && given.argument->address != 0 && may_be_pointer(given);
}

// Pointers into no allocation, from which the failed access could have been reached.
std::vector<Given> strays_below(const Scene& scene, int64_t lowest) {
  const int64_t page_end = scene.failure.end();
  return given_where(scene, [&](const Given& given) {
    return is_stray(given) && given.argument->address >= lowest && given.argument->address < page_end;
  });
}

int64_t distance_bytes(const Allocation& buffer, const Failure& failure) {
  const int64_t page = *failure.address;
  if (page < 0) return INT64_MAX;
  return page >= buffer.end() ? page - buffer.end() : buffer.address - failure.end();
}

// Nearest first.
std::vector<Given> buffers_within(const Scene& scene,
                                  const std::function<int64_t(const Allocation&)>& reach) {
  const auto buffer_of = [&](const Given& given) -> const Allocation& {
    return scene.catalog.allocation(given.argument->allocation_id);
  };
  const auto distance = [&](const Given& given) { return distance_bytes(buffer_of(given), scene.failure); };
  std::vector<Given> near = given_where(scene, [&](const Given& given) {
    return given.argument->allocation_id != 0 && distance(given) <= reach(buffer_of(given));
  });
  std::ranges::stable_sort(near, {}, distance);
  return near;
}

std::string overrun_text(const Scene& scene, int64_t allocation_id) {
  const Allocation& buffer = scene.catalog.allocation(allocation_id);
  const int64_t distance = distance_bytes(buffer, scene.failure);
  return fmt::format("memory {} {} of {}",
                     distance < scene.failure.span_bytes ? "just" : bytes_text(distance),
                     *scene.failure.address >= buffer.end() ? "past the end" : "before the start",
                     buffer_text(scene.catalog, allocation_id));
}

// The size of element by which the offset would have to be divided to fit; 0 if that explains nothing.
int64_t fitting_divisor(const Scene& scene, const Given& given) {
  const Allocation& buffer = scene.catalog.allocation(given.argument->allocation_id);
  // Any loop that runs too far fails on the first unmapped page, and that offset always fits when divided.
  if (*scene.failure.address - buffer.end() < kMappedBlockBytes) return 0;
  const int64_t offset = *scene.failure.address - given.argument->address;
  const int64_t declared =
      parameter_type(given.launch->name, given.argument->parameter).value_or(ParameterType{}).element_bytes;
  for (int64_t divisor = 2; divisor <= kOverrunReach; divisor *= 2) {
    const bool fits = offset / divisor < buffer.end() - given.argument->address;
    if (fits && (declared == 0 || declared == divisor)) return divisor;
  }
  return 0;
}

Verdict out_of_bounds(const Scene& scene, const std::vector<Given>& near) {
  Verdict verdict{.word = "out_of_bounds", .suspects = holders(scene, near), .sanitizer_helps = true};
  verdict.fix = "Check the kernel's index against the buffer's size.";
  std::set<int64_t> seen;
  std::vector<std::string> overruns;
  for (const Given& given : near) {
    const int64_t id = given.argument->allocation_id;
    if (seen.insert(id).second) overruns.push_back(overrun_text(scene, id));
  }
  const std::string deed = deed_text(scene, verdict.suspects);
  if (overruns.size() > 1) {
    verdict.headline = deed + " memory outside the buffers that it was given.";
    verdict.facts = {fmt::format("The evidence does not decide which one was meant: {} is {}.",
                                 location_text(scene.failure), store::listed(overruns))};
    return verdict;
  }
  verdict.allocation_id = near[0].argument->allocation_id;
  verdict.headline = fmt::format("{} {}.", deed, overruns[0]);
  verdict.facts = {
      fmt::format("{} points into that buffer. It is the only one given that is near {}, which means within "
                  "{} times its size.",
                  given_text(scene, near[0]), location_text(scene.failure), kOverrunReach)};
  if (const int64_t divisor = fitting_divisor(scene, near[0])) {
    verdict.facts.push_back(fmt::format("The offset, {}, would fit if divided by {}.",
                                        bytes_text(*scene.failure.address - near[0].argument->address),
                                        divisor));
    verdict.fix = fmt::format(
        "Look for an offset in bytes that is used as an index: adding 1 to a pointer to "
        "{}-byte elements moves it {} bytes.",
        divisor, divisor);
  }
  append(verdict.facts, lifetime_lines(scene.catalog, verdict.allocation_id, scene.failure.time_ns));
  return verdict;
}

Verdict host_pointer(const Scene& scene, const HostMapping& mapping, const std::vector<Given>& given) {
  Verdict verdict{.word = "host_pointer_on_gpu", .suspects = holders(scene, given)};
  verdict.headline =
      fmt::format("{} {}, which this GPU cannot {}.", deed_text(scene, verdict.suspects), mapping.text(),
                  scene.failure.reason == "permissions" ? "access in that way" : "reach");
  verdict.facts = {
      given.empty()
          ? fmt::format(
                "No argument points at {}, so the pointer probably lay inside data that was copied to the "
                "GPU. A wild index could have landed there too.",
                location_text(scene.failure))
          : fmt::format("{} is {}, which no CUDA call allocated.", given_text(scene, given[0]),
                        address_text(given[0].argument->address))};
  verdict.fix =
      "Allocate that data with cudaMallocManaged, or copy it to memory from cudaMalloc and pass that "
      "pointer.";
  verdict.sanitizer_helps = given.empty();
  return verdict;
}

Verdict gpu_null_pointer(const Scene& scene, const std::vector<Given>& nulls) {
  Verdict verdict = null_pointer(scene, holders(scene, nulls));
  verdict.facts.push_back(nulls.empty()
                              ? "No argument is null, so the pointer came from a struct or from memory."
                              : given_text(scene, nulls[0]) + " is null.");
  verdict.sanitizer_helps = nulls.empty();
  return verdict;
}

Verdict gpu_use_after_end(const Scene& scene, int64_t allocation_id, const std::vector<Given>& given) {
  Verdict verdict = use_after_end(scene, allocation_id, holders(scene, given));
  verdict.facts.insert(verdict.facts.begin(),
                       given.empty()
                           ? "No argument points into it, so this is weaker evidence: the pointer probably "
                             "came from memory, but a wild index could have landed there too."
                           : given_text(scene, given[0]) + " still points into it.");
  verdict.sanitizer_helps = given.empty();
  return verdict;
}

std::string arguments_summary(const Scene& scene) {
  const auto unknown = [&](const Suspect& suspect) {
    return !scene.catalog.launch(suspect.like_id).arguments_known;
  };
  if (scene.suspects.empty()) return {};
  if (std::ranges::any_of(scene.suspects, unknown)) return "Not all the suspects' arguments could be read.";
  const std::vector<Given> doubtful = given_where(scene, [](const Given& given) {
    return given.argument->dangling || (is_stray(given) && !given.argument->is_inside_struct());
  });
  if (doubtful.empty()) {
    return "The pointer arguments are all valid, so the kernel computed this address or read it from memory.";
  }
  return given_text(scene, doubtful[0]) + " points into no live allocation, but not near that address.";
}

Verdict unknown_address(const Scene& scene) {
  const int64_t page = std::max(*scene.failure.address, INT64_MIN + kStrayReachBytes);
  const std::vector<Given> strays = strays_below(scene, page - kStrayReachBytes);
  Verdict verdict{.word = "unknown_address", .suspects = holders(scene, strays), .sanitizer_helps = true};
  verdict.headline = fmt::format("{} {}, which is in no allocation, live or freed.",
                                 deed_text(scene, verdict.suspects), location_text(scene.failure));
  if (!strays.empty()) {
    verdict.facts = {fmt::format("{} is {}, which no recorded CUDA call allocated.",
                                 given_text(scene, strays[0]), address_text(strays[0].argument->address))};
    verdict.fix = "Check where that pointer comes from: it may never have been set, or point at host memory.";
    return verdict;
  }
  verdict.facts = {arguments_summary(scene)};
  const std::vector<Given> near = buffers_within(scene, [](const Allocation&) { return kMappedBlockBytes; });
  if (!near.empty()) {
    verdict.facts.push_back(
        fmt::format("It is {}: too far to blame that buffer, though a loop that ran on past "
                    "it would fail only about there.",
                    overrun_text(scene, near[0].argument->allocation_id)));
  }
  verdict.fix = "Check the indices and the pointers that the kernel computes or loads.";
  return verdict;
}

}  // namespace

Verdict judge_gpu_access(const Scene& scene) {
  const Failure& failure = scene.failure;
  const int64_t page = *failure.address;
  const int64_t owner_id = allocation_at(scene, page, failure.span_bytes, failure.time_ns);
  const std::vector<Given> on_page = given_where(scene, [&](const Given& given) {
    const int64_t id = given.argument->allocation_id;
    return id != 0 && distance_bytes(scene.catalog.allocation(id), failure) < 0;
  });
  if (owner_id != 0 && !scene.catalog.allocation(owner_id).ended_by(failure.time_ns)) {
    const int64_t meant_id = on_page.empty() ? owner_id : on_page[0].argument->allocation_id;
    return failure_on_live_memory(scene, meant_id, holders(scene, on_page));
  }
  if (!on_page.empty()) return gpu_use_after_end(scene, on_page[0].argument->allocation_id, on_page);
  if (owner_id != 0) {
    // Linking forgets a freed buffer once any part of its range is handed out again.
    const std::vector<Given> strays = strays_below(scene, scene.catalog.allocation(owner_id).address);
    if (!strays.empty()) return gpu_use_after_end(scene, owner_id, strays);
  }

  std::optional<HostMapping> mapping = mapping_at(scene, page);
  if (mapping && !mapping->is_ordinary_memory()) mapping.reset();
  if (mapping) {
    const std::vector<Given> strays = strays_below(scene, mapping->start);
    if (!strays.empty()) return host_pointer(scene, *mapping, strays);
  } else if (page >= 0 && page < kNullReachBytes && owner_id == 0) {
    const std::vector<Given> nulls = given_where(scene, is_null);
    if (page < kNullRegionBytes || !nulls.empty()) return gpu_null_pointer(scene, nulls);
  }
  // A stray pointer at this very page explains it better than a buffer some way off.
  if (owner_id == 0 && !strays_below(scene, page).empty()) return unknown_address(scene);

  const std::vector<Given> near =
      buffers_within(scene, [](const Allocation& buffer) { return buffer.bytes * kOverrunReach; });
  if (near.empty() && owner_id != 0) return gpu_use_after_end(scene, owner_id, {});
  if (near.empty()) return mapping ? host_pointer(scene, *mapping, {}) : unknown_address(scene);

  Verdict verdict = out_of_bounds(scene, near);
  if (owner_id != 0) {
    const Allocation& former = scene.catalog.allocation(owner_id);
    verdict.facts.push_back(
        fmt::format("That page once held {}, {} at {}: a stale pointer read from memory would "
                    "look the same.",
                    buffer_text(scene.catalog, owner_id), ending_text(former),
                    place_text(scene.catalog, former.free_site_id)));
  }
  return verdict;
}

}  // namespace uvmprof::analysis::crash
