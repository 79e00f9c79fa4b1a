#include "wording/fix_code.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "source_hints/source_text.hpp"
#include "wording/phrases.hpp"

namespace uvmprof::wording {
namespace {

// CUDA 12.2 added overloads that take a cudaMemLocation, and 13.0 dropped those that take a device number.
bool takes_locations(const std::string& cuda_version) {
  int major = 0;
  int minor = 0;
  return std::sscanf(cuda_version.c_str(), "%d.%d", &major, &minor) != 2 ||
         std::pair(major, minor) >= std::pair(12, 2);
}

}  // namespace

Range range_of(profile::Catalog& catalog, const profile::Fix& fix) {
  const profile::Allocation& buffer = catalog.allocation(fix.allocation_id);
  const Range whole{buffer.address, buffer.end()};
  const Range part = fix.range.meets(whole) ? fix.range.within(whole) : whole;
  if (fix.action == profile::FixAction::copy_out)
    return part.within({part.low, part.low + int64_t{sizeof(double)}});
  if (fix.action == profile::FixAction::allocate_own_block)
    return {whole.low, whole.low + Range{0, whole.size()}.widened_to(kBlockBytes).size()};
  return part.widened_to(catalog.process(buffer.process_id).page_bytes).within(whole);
}

FixCode::FixCode(profile::Catalog& catalog, AllocationId allocation_id)
    : catalog_(catalog), allocation_(catalog.allocation(allocation_id)) {
  const profile::Site& site = catalog.site(allocation_.site_id);
  dialect_ = site.file.ends_with(".py") ? Dialect::cupy
             : takes_locations(catalog.process(allocation_.process_id).cuda_version)
                 ? Dialect::locations
                 : Dialect::device_numbers;
  has_variable_ = is_plain_expression(allocation_.name) &&
                  (dialect_ == Dialect::cupy || (site.source_text.empty() && !allocation_.parent_id) ||
                   allocates_into_pointer(site.source_text, allocation_.name));
  variable_ = has_variable_ ? allocation_.name : "buffer";
}

// Callers end the text with words of their own, so no name can continue the comment with a backslash.
void FixCode::comment(std::string_view text) {
  for (std::string_view line; !text.empty(); text.remove_prefix(std::min(text.size(), line.size() + 1))) {
    line = text.substr(0, text.find('\n'));
    lines_.push_back({(dialect_ == Dialect::cupy ? "# " : "// ") + std::string(line), true});
  }
}

void FixCode::rename(std::string variable) {
  variable_ = std::move(variable);
  has_variable_ = true;
}

void FixCode::statement(const std::string& cpp, const std::string& python) {
  lines_.push_back({dialect_ == Dialect::cupy ? python : cpp + ";"});
}

std::string FixCode::pointer_to(int64_t address) {
  uses_buffer_ = true;
  const int64_t offset = address - allocation_.address;
  const std::string plus = offset > 0 ? fmt::format(" + {}", offset) : "";
  // asarray makes no copy of another library's GPU array.
  if (dialect_ == Dialect::cupy) return fmt::format("cupy.asarray({}).data.ptr{}", variable_, plus);
  return (offset > 0 ? "(char*)" : "") +
         std::string(has_variable_ && allocation_.is_managed_variable() ? "&" : "") + variable_ + plus;
}

std::string FixCode::span(Range range) { return fmt::format("{}, {}", pointer_to(range.low), range.size()); }

std::string FixCode::location(DeviceId device_id) const {
  const int64_t ordinal = catalog_.device(device_id).ordinal;
  if (dialect_ == Dialect::locations)
    return fmt::format("{{cudaMemLocationType{}, {}}}", device_id ? "Device" : "Host", ordinal);
  if (device_id) return std::to_string(ordinal);
  return dialect_ == Dialect::cupy ? "-1" : "cudaCpuDeviceId";
}

std::string FixCode::stream(StreamId stream_id) {
  using enum record::StreamKind;
  const std::optional<record::StreamKind> kind = catalog_.stream(stream_id).kind;
  const bool is_own = stream_id && kind != legacy_default && kind != per_thread_default;
  if (is_own && !stream_.empty()) return stream_;
  uses_stream_ |= is_own && dialect_ != Dialect::cupy;
  return is_own ? "stream" : kind == per_thread_default ? "cudaStreamPerThread" : "0";
}

void FixCode::prefetch(Range range, DeviceId device_id, StreamId stream_id) {
  const std::string on = stream(stream_id);
  const std::string arguments = span(range) + ", " + location(device_id);
  statement(
      fmt::format("cudaMemPrefetchAsync({}{}{})", arguments, dialect_ == Dialect::locations ? ", 0" : "",
                  on == "0" ? "" : ", " + on),
      fmt::format("cupy.cuda.runtime.memPrefetchAsync({}, cupy.cuda.get_current_stream().ptr)", arguments));
}

void FixCode::advise(Range range, std::string_view advice, DeviceId device_id) {
  statement(fmt::format("cudaMemAdvise({}, cudaMemAdvise{}, {})", span(range), advice, location(device_id)),
            fmt::format("cupy.cuda.runtime.memAdvise({}, cupy.cuda.runtime.cudaMemAdvise{}, {})", span(range),
                        advice, location(device_id)));
}

void FixCode::copy_out(Range value) {
  const int64_t offset = value.low - allocation_.address;
  statement(fmt::format("char value[{}];\ncudaMemcpy(value, {}, sizeof value, cudaMemcpyDefault)",
                        value.size(), pointer_to(value.low)),
            fmt::format("value = cupy.asarray({0}).ravel()[{1}].get()", variable_,
                        offset == 0 ? "0" : fmt::format("{} // {}.itemsize", offset, variable_)));
}

std::string FixCode::new_pointer() {
  uses_buffer_ = true;
  if (allocation_.is_managed_variable()) comment("It is a __managed__ variable: make it a pointer first.");
  return "&" + variable_;
}

void FixCode::add(const profile::Fix& fix) {
  using profile::FixAction;
  const Range range = range_of(catalog_, fix);
  switch (fix.action) {
    case FixAction::prefetch_to_gpu: return prefetch(range, fix.device_id, fix.stream_id);
    case FixAction::prefetch_to_host: return prefetch(range, {}, fix.stream_id);
    case FixAction::set_read_mostly: return advise(range, "SetReadMostly", fix.device_id);
    case FixAction::keep_on_host: advise(range, "SetPreferredLocation", {}); [[fallthrough]];
    case FixAction::set_accessed_by: return advise(range, "SetAccessedBy", fix.device_id);
    case FixAction::copy_out: return copy_out(range);
    case FixAction::synchronize:
      return statement("cudaDeviceSynchronize()", "cupy.cuda.runtime.deviceSynchronize()");
    case FixAction::allocate_own_block:
      return statement(fmt::format("cudaMallocManaged({}, {})", new_pointer(), range.size()),
                       fmt::format("memory = cupy.cuda.malloc_managed({})", range.size()));
    case FixAction::allocate_pinned:
      return statement(fmt::format("cudaMallocHost({}, {})", new_pointer(), range.size()),
                       fmt::format("memory = cupy.cuda.alloc_pinned_memory({})", range.size()));
    case FixAction::allocate_once:
      return statement(
          fmt::format("if ({} == nullptr) cudaMallocManaged({}, {})", variable_, new_pointer(), range.size()),
          "cupy.cuda.set_allocator(cupy.cuda.MemoryPool(cupy.cuda.malloc_managed).malloc)");
    case FixAction::keep_on_gpu:
    case FixAction::remove_prefetch: return;
  }
}

void FixCode::unblock(StreamId stream_id) {
  lines_.push_back({fmt::format(
      "{}cudaLaunchHostFunc({}, [](void*) {{}}, nullptr);  // so that the next call does not block",
      dialect_ == Dialect::cupy ? "# " : "", stream(stream_id))});
}

void FixCode::wait_for(StreamId stream_id) {
  statement(fmt::format("cudaStreamSynchronize({})", stream(stream_id)),
            "cupy.cuda.get_current_stream().synchronize()");
  lines_.back().is_needed_once = true;
}

std::vector<FixCode::Line> FixCode::lines() const {
  FixCode whole = *this;
  if (uses_buffer_ && !has_variable_) {
    whole.comment(fmt::format("Here `buffer` stands for {}{}.",
                              dialect_ == Dialect::cupy ? "" : "a pointer to the start of ",
                              buffer_name(catalog_, allocation_.id)));
  }
  if (uses_stream_) whole.comment("Here `stream` stands for the kernel's stream.");
  return whole.lines_;
}

std::string FixCode::text() const { return joined(lines(), &Line::text, "\n"); }

}  // namespace uvmprof::wording
