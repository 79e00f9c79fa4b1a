#include "analysis/findings/fix_code.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "analysis/clues/source_text.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::findings {
namespace {

// CUDA 12.2 added overloads that take a cudaMemLocation, and 13.0 dropped those that take a device number.
bool takes_locations(const std::string& cuda_version) {
  int major = 0;
  int minor = 0;
  return std::sscanf(cuda_version.c_str(), "%d.%d", &major, &minor) != 2 ||
         std::pair(major, minor) >= std::pair(12, 2);
}

bool is_managed_variable(const store::Allocation& allocation) { return allocation.api == "__managed__"; }

}  // namespace

FixCode::FixCode(store::Catalog& catalog, int64_t allocation_id)
    : catalog_(catalog), allocation_(catalog.allocation(allocation_id)) {
  const store::Site& site = catalog.site(allocation_.site_id);
  dialect_ = site.file.ends_with(".py") ? Dialect::cupy
             : takes_locations(catalog.process(allocation_.process_id).cuda_version)
                 ? Dialect::locations
                 : Dialect::device_numbers;
  has_variable_ = is_plain_expression(allocation_.name) &&
                  (dialect_ == Dialect::cupy || (site.source_text.empty() && allocation_.parent_id == 0) ||
                   allocates_into_pointer(site.source_text, allocation_.name));
  variable_ = has_variable_ ? allocation_.name : "buffer";
}

// Callers end the text with words of their own, so no name can continue the comment with a backslash.
void FixCode::comment(std::string_view text) {
  lines_.push_back((dialect_ == Dialect::cupy ? "# " : "// ") + std::string(text));
}

void FixCode::rename(std::string variable) {
  variable_ = std::move(variable);
  has_variable_ = true;
}

void FixCode::statement(const std::string& text) {
  lines_.push_back(dialect_ == Dialect::cupy ? "# " + text : text);
}

void FixCode::statement(const std::string& cpp, const std::string& python) {
  lines_.push_back(dialect_ == Dialect::cupy ? python : cpp + ";");
}

std::string FixCode::pointer_to(int64_t address) {
  uses_buffer_ = true;
  const int64_t offset = address - allocation_.address;
  const std::string plus = offset > 0 ? fmt::format(" + {}", offset) : "";
  // asarray makes no copy of another library's GPU array.
  if (dialect_ == Dialect::cupy) return fmt::format("cupy.asarray({}).data.ptr{}", variable_, plus);
  return (offset > 0 ? "(char*)" : "") +
         std::string(has_variable_ && is_managed_variable(allocation_) ? "&" : "") + variable_ + plus;
}

std::string FixCode::span(const Range& range) {
  const int64_t page_bytes = catalog_.process(allocation_.process_id).page_bytes;
  const Range whole{allocation_.address, allocation_.end()};
  const Range part = range.meets(whole) ? range.widened_to(page_bytes).within(whole) : whole;
  return fmt::format("{}, {}", pointer_to(part.low), part.size());
}

std::string FixCode::location(int64_t device_id) const {
  const int64_t ordinal = catalog_.device(device_id).ordinal;
  if (dialect_ == Dialect::locations)
    return fmt::format("{{cudaMemLocationType{}, {}}}", device_id == 0 ? "Host" : "Device", ordinal);
  if (device_id != 0) return std::to_string(ordinal);
  return dialect_ == Dialect::cupy ? "-1" : "cudaCpuDeviceId";
}

std::string FixCode::stream(int64_t stream_id) {
  const std::string& kind = catalog_.stream(stream_id).kind;
  const bool is_own = stream_id != 0 && kind != "legacy_default" && kind != "per_thread_default";
  if (is_own && !stream_.empty()) return stream_;
  uses_stream_ |= is_own && dialect_ != Dialect::cupy;
  return is_own ? "stream" : kind == "per_thread_default" ? "cudaStreamPerThread" : "0";
}

void FixCode::prefetch(const Range& range, int64_t device_id, int64_t stream_id) {
  const std::string on = stream(stream_id);
  const std::string arguments = span(range) + ", " + location(device_id);
  statement(
      fmt::format("cudaMemPrefetchAsync({}{}{})", arguments, dialect_ == Dialect::locations ? ", 0" : "",
                  on == "0" ? "" : ", " + on),
      fmt::format("cupy.cuda.runtime.memPrefetchAsync({}, cupy.cuda.get_current_stream().ptr)", arguments));
}

void FixCode::advise(const Range& range, std::string_view advice, int64_t device_id) {
  statement(fmt::format("cudaMemAdvise({}, cudaMemAdvise{}, {})", span(range), advice, location(device_id)),
            fmt::format("cupy.cuda.runtime.memAdvise({}, cupy.cuda.runtime.cudaMemAdvise{}, {})", span(range),
                        advice, location(device_id)));
}

void FixCode::keep_on_host(const Range& range, int64_t device_id) {
  advise(range, "SetPreferredLocation", 0);
  advise(range, "SetAccessedBy", device_id);
}

void FixCode::copy_out(int64_t address) {
  const int64_t offset = std::max<int64_t>(address - allocation_.address, 0);
  const int64_t bytes = std::min<int64_t>(allocation_.end() - address, sizeof(double));
  statement(fmt::format("char value[{}];\ncudaMemcpy(value, {}, sizeof value, cudaMemcpyDefault)", bytes,
                        pointer_to(address)),
            fmt::format("value = cupy.asarray({0}).ravel()[{1}].get()", variable_,
                        offset == 0 ? "0" : fmt::format("{} // {}.itemsize", offset, variable_)));
}

void FixCode::synchronize() { statement("cudaDeviceSynchronize()", "cupy.cuda.runtime.deviceSynchronize()"); }

std::string FixCode::new_pointer() {
  uses_buffer_ = true;
  if (is_managed_variable(allocation_)) comment("It is a __managed__ variable: make it a pointer first.");
  return "&" + variable_;
}

void FixCode::allocate_managed(int64_t bytes) {
  statement(fmt::format("cudaMallocManaged({}, {})", new_pointer(), bytes),
            fmt::format("memory = cupy.cuda.malloc_managed({})", bytes));
}

void FixCode::allocate_pinned() {
  statement(fmt::format("cudaMallocHost({}, {})", new_pointer(), allocation_.bytes),
            fmt::format("memory = cupy.cuda.alloc_pinned_memory({})", allocation_.bytes));
}

void FixCode::allocate_once() {
  statement(fmt::format("if ({} == nullptr) cudaMallocManaged({}, {})", variable_, new_pointer(),
                        allocation_.bytes),
            "cupy.cuda.set_allocator(cupy.cuda.MemoryPool(cupy.cuda.malloc_managed).malloc)");
}

std::string FixCode::text() const {
  FixCode whole = *this;
  if (uses_buffer_ && !has_variable_) {
    whole.comment(fmt::format("Here `buffer` stands for {}{}.",
                              dialect_ == Dialect::cupy ? "" : "a pointer to the start of ",
                              buffer_name(catalog_, allocation_.id)));
  }
  if (uses_stream_) whole.comment("Here `stream` stands for the kernel's stream.");
  return store::joined_lines(whole.lines_);
}

}  // namespace uvmprof::analysis::findings
