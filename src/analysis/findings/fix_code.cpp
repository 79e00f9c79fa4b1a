#include "analysis/findings/fix_code.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "analysis/clues/source_text.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::findings {
namespace {

constexpr std::string_view kStandIn = "buffer";

// CUDA 12.2 added overloads that take a cudaMemLocation, and 13.0 dropped those that take a device number.
bool takes_locations(const std::string& cuda_version) {
  int major = 0;
  int minor = 0;
  return std::sscanf(cuda_version.c_str(), "%d.%d", &major, &minor) != 2 ||
         std::pair(major, minor) >= std::pair(12, 2);
}

bool is_variable(const store::Allocation& allocation) { return allocation.api == "__managed__"; }

}  // namespace

FixCode::FixCode(store::Catalog& catalog, int64_t allocation_id)
    : catalog_(catalog),
      allocation_(catalog.allocation(allocation_id)),
      takes_locations_(takes_locations(catalog.process(allocation_.process_id).cuda_version)),
      pointer_(!is_plain_expression(allocation_.name) ? std::string(kStandIn)
               : is_variable(allocation_)             ? "&" + allocation_.name
                                                      : allocation_.name) {}

// Callers end the text with words of their own, so no name can continue the comment with a backslash.
void FixCode::comment(std::string_view text) { lines_.push_back("// " + std::string(text)); }

std::string FixCode::pointer_to(int64_t address) {
  uses_pointer_ = true;
  const int64_t offset = address - allocation_.address;
  return offset <= 0 ? pointer_ : fmt::format("(char*){} + {}", pointer_, offset);
}

std::string FixCode::span(const Range& range) {
  const int64_t page_bytes = catalog_.process(allocation_.process_id).page_bytes;
  const Range whole{allocation_.address, allocation_.end()};
  const Range part = range.meets(whole) ? range.widened_to(page_bytes).within(whole) : whole;
  return fmt::format("{}, {}", pointer_to(part.low), part.size());
}

std::string FixCode::location(int64_t device_id) const {
  const int64_t ordinal = catalog_.device(device_id).ordinal;
  if (!takes_locations_) return device_id == 0 ? "cudaCpuDeviceId" : std::to_string(ordinal);
  return fmt::format("{{cudaMemLocationType{}, {}}}", device_id == 0 ? "Host" : "Device", ordinal);
}

std::string FixCode::stream(int64_t stream_id) {
  const std::string& kind = catalog_.stream(stream_id).kind;
  const bool is_own = stream_id != 0 && kind != "legacy_default" && kind != "per_thread_default";
  uses_stream_ |= is_own;
  return is_own ? "stream" : kind == "per_thread_default" ? "cudaStreamPerThread" : "0";
}

void FixCode::prefetch(const Range& range, int64_t device_id, int64_t stream_id) {
  const std::string on = stream(stream_id);
  statement(fmt::format("cudaMemPrefetchAsync({}, {}{}{});", span(range), location(device_id),
                        takes_locations_ ? ", 0" : "", on == "0" ? "" : ", " + on));
}

void FixCode::advise(const Range& range, std::string_view advice, int64_t device_id) {
  statement(fmt::format("cudaMemAdvise({}, cudaMemAdvise{}, {});", span(range), advice, location(device_id)));
}

void FixCode::keep_on_host(const Range& range, int64_t device_id) {
  advise(range, "SetPreferredLocation", 0);
  advise(range, "SetAccessedBy", device_id);
}

void FixCode::copy_out(int64_t address) {
  statement(fmt::format("char value[{}];", std::min<int64_t>(allocation_.bytes, sizeof(double))));
  statement(fmt::format("cudaMemcpy(value, {}, sizeof value, cudaMemcpyDefault);", pointer_to(address)));
}

void FixCode::reallocate(int64_t bytes) {
  if (is_variable(allocation_)) {
    pointer_ = is_plain_expression(allocation_.name) ? allocation_.name : kStandIn;
    comment("It is a __managed__ variable: make it a pointer first.");
  }
  statement(fmt::format("cudaMallocManaged(&{}, {});", pointer_to(allocation_.address), bytes));
}

std::string FixCode::text() const {
  std::vector<std::string> lines = lines_;
  if (uses_pointer_ && pointer_ == kStandIn && allocation_.name != kStandIn) {
    lines.push_back(fmt::format("// Here `{}` stands for the start of {}.", kStandIn,
                                buffer_name(catalog_, allocation_.id)));
  }
  if (uses_stream_) lines.emplace_back("// Here `stream` stands for the kernel's stream.");
  return store::joined_lines(lines);
}

}  // namespace uvmprof::analysis::findings
