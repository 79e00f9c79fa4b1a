// The verdict on a GPU's failure. The suspects' arguments outweigh what merely lies at the failed address,
// because an index far out of bounds can land in any old buffer, or in the host's libraries. So the first of
// these that holds decides:
//   1. The address is in a live buffer.
//   2. An argument leads there: it points into the freed buffer or the host mapping there, or it is null.
//   3. An argument points into a buffer within reach, so an index ran out of bounds.
//   4. A freed buffer or a host mapping lies there, though no argument leads to it.
// Without an address, all that can be done is to check the arguments.
#include <functional>
#include <set>

#include "analysis/crash/context.hpp"
#include "source_hints/signature.hpp"

namespace uvmprof::analysis::crash {
namespace {

using Arguments = std::vector<KernelArgument>;

// A null pointer with a 32-bit index stays below this, and CUDA allocates nothing there.
constexpr int64_t kNullReachBytes = int64_t{1} << 32;
// How far past a pointer into no allocation an access is still put down to it.
constexpr int64_t kUnallocatedReachBytes = int64_t{1} << 30;

Arguments arguments_where(const CrashContext& context,
                          const std::function<bool(const KernelArgument&)>& matches) {
  Arguments found;
  for (const Suspect& suspect : context.suspects) {
    if (suspect.launch_id != suspect.first_alike_id) continue;
    for (const Argument& argument : context.catalog.arguments(suspect.launch_id)) {
      if (matches({argument, suspect.launch_id})) found.push_back({argument, suspect.launch_id});
    }
  }
  return found;
}

// Leaves the suspects that have one of these arguments. With none, all are left, and the cause has to be
// sought inside the kernel.
Verdict blame(const CrashContext& context, const Arguments& arguments, VerdictFacts facts,
              AllocationId id = {}) {
  Verdict verdict{std::move(facts), id, std::nullopt, context.suspects, arguments.empty()};
  if (arguments.empty()) return verdict;
  verdict.argument = arguments[0];
  std::set<LaunchId> blamed;
  for (const KernelArgument& argument : arguments) blamed.insert(argument.launch_id);
  std::erase_if(verdict.suspects, [&](const Suspect& one) { return !blamed.contains(one.first_alike_id); });
  return verdict;
}

std::optional<ParameterType> type_of(const CrashContext& context, const KernelArgument& argument) {
  return parameter_type(context.catalog.launch(argument.launch_id).name, argument.parameter);
}

// A number can be a size just as well as an address, so only the signature can rule it out.
bool may_be_pointer(const CrashContext& context, const KernelArgument& argument) {
  const std::optional<ParameterType> type = type_of(context, argument);
  return !type || type->is_pointer;
}

bool is_unallocated(const CrashContext& context, const KernelArgument& argument) {
  return !argument.allocation_id && argument.address != 0 && may_be_pointer(context, argument);
}

// The pointers into no allocation that lie between `lowest` and the end of the failed page.
Arguments unallocated_from(const CrashContext& context, int64_t lowest) {
  return arguments_where(context, [&](const KernelArgument& argument) {
    return is_unallocated(context, argument) && argument.address >= lowest &&
           argument.address < context.failure.end();
  });
}

// How far the failed page is from an argument's buffer. The distance is negative if they meet.
Overrun overrun_of(const CrashContext& context, const KernelArgument& argument) {
  const Allocation& buffer = context.catalog.allocation(argument.allocation_id);
  const int64_t page = *context.failure.address;
  if (!buffer.id || page < 0) return {buffer.id, INT64_MAX};
  if (page >= buffer.end()) return {buffer.id, page - buffer.end()};
  return {buffer.id, buffer.address - context.failure.end(), false};
}

// The arguments whose buffers are within so many bytes, plus so many times their size. Nearest first.
Arguments buffers_within(const CrashContext& context, int64_t bytes, int64_t sizes) {
  const auto distance = [&](const KernelArgument& one) { return overrun_of(context, one).distance_bytes; };
  Arguments near = arguments_where(context, [&](const KernelArgument& argument) {
    return distance(argument) <= bytes + sizes * context.catalog.allocation(argument.allocation_id).bytes;
  });
  std::ranges::stable_sort(near, {}, distance);
  return near;
}

// The size of element by which the offset would have to be divided to fit; 0 if that explains nothing.
int64_t fitting_divisor(const CrashContext& context, const KernelArgument& argument) {
  const int64_t end = context.catalog.allocation(argument.allocation_id).end();
  // Any loop that runs too far fails on the first unmapped block, and that offset always fits when divided.
  if (*context.failure.address - end < kBlockBytes) return 0;
  const int64_t offset = *context.failure.address - argument.address;
  const int64_t declared = type_of(context, argument).value_or(ParameterType{}).element_bytes;
  for (int64_t divisor = 2; divisor <= kOverrunReach; divisor *= 2) {
    if (offset / divisor < end - argument.address && (declared == 0 || declared == divisor)) return divisor;
  }
  return 0;
}

Verdict out_of_bounds(const CrashContext& context, const Arguments& near, AllocationId former_owner_id) {
  OutOfBounds facts{.former_owner_id = former_owner_id};
  std::set<AllocationId> seen;
  for (const KernelArgument& argument : near) {
    if (seen.insert(argument.allocation_id).second) facts.overruns.push_back(overrun_of(context, argument));
  }
  if (seen.size() == 1) facts.fitting_divisor = fitting_divisor(context, near[0]);
  Verdict verdict = blame(context, near, facts, seen.size() == 1 ? near[0].allocation_id : AllocationId());
  verdict.sanitizer_helps = true;
  return verdict;
}

Verdict unknown_address(const CrashContext& context) {
  using enum UnknownAddress::Arguments;
  const int64_t page = std::max(*context.failure.address, INT64_MIN + kUnallocatedReachBytes);
  const Arguments nearby = unallocated_from(context, page - kUnallocatedReachBytes);
  Verdict verdict = blame(context, nearby, UnknownAddress{nearby.empty() ? unchecked : one_bad_nearby});
  verdict.sanitizer_helps = true;
  if (!nearby.empty() || context.suspects.empty()) return verdict;

  auto& facts = std::get<UnknownAddress>(verdict.facts);
  const Arguments bad = arguments_where(context, [&](const KernelArgument& argument) {
    return argument.dangling || (is_unallocated(context, argument) && !argument.is_inside_struct());
  });
  const bool all_read = shared_by(context.catalog, context.suspects, &Launch::arguments_known) == true;
  facts.arguments = !all_read ? unreadable : bad.empty() ? all_valid : one_bad_elsewhere;
  if (facts.arguments == one_bad_elsewhere) verdict.argument = bad[0];
  const Arguments near = buffers_within(context, kBlockBytes, 0);
  if (!near.empty()) facts.nearby = overrun_of(context, near[0]);
  return verdict;
}

// What is wrong with an argument, if that could have caused the error.
NoAddress flaw_of(const CrashContext& context, const KernelArgument& argument) {
  using enum NoAddress::Flaw;
  const int64_t code = context.failure.first_report.code;
  const ParameterType type = type_of(context, argument).value_or(ParameterType{});
  if (code == kMisalignedAddress && type.element_bytes != 0 && argument.address % type.element_bytes != 0)
    return {misaligned, type.element_bytes};
  if (code != kIllegalAddress && code != kInvalidAddressSpace) return {none};
  if (argument.dangling) return {dangling};
  if (!type.is_pointer || argument.allocation_id) return {none};
  if (argument.address == 0) return {null};
  const DeviceId device_id = context.catalog.launch(argument.launch_id).device_id;
  return {context.catalog.device(device_id).reaches_host_memory() ? none : unallocated};
}

Verdict no_address(const CrashContext& context) {
  const Arguments flawed = arguments_where(context, [&](const KernelArgument& one) {
    return flaw_of(context, one).flaw != NoAddress::Flaw::none;
  });
  // Many kernels take a null pointer for an input that is optional, so one narrows nothing down.
  Arguments not_null = flawed;
  std::erase_if(not_null, [](const KernelArgument& argument) { return argument.address == 0; });

  Verdict verdict = blame(context, not_null, NoAddress{});
  verdict.sanitizer_helps = true;
  auto& facts = std::get<NoAddress>(verdict.facts);
  if (!flawed.empty()) {
    verdict.argument = verdict.argument.value_or(flawed[0]);
    facts = flaw_of(context, *verdict.argument);
    const AllocationId id = verdict.argument->allocation_id;
    if (std::ranges::count(not_null, id, &Argument::allocation_id) == std::ssize(not_null))
      verdict.allocation_id = id;
  }
  facts.fatal_faults_recorded =
      context.catalog.coverage(context.process.id, record::EventKind::fatal_fault) == CoverageState::complete;
  return verdict;
}

Verdict access_to_live_memory(const CrashContext& context, const Arguments& on_page, AllocationId id) {
  Verdict verdict =
      blame(context, on_page, failure_on_live_memory(context, context.catalog.allocation(id)), id);
  const auto* facts = std::get_if<ValidAccessFailed>(&verdict.facts);
  verdict.sanitizer_helps = facts != nullptr && facts->obstacle == ValidAccessFailed::Obstacle::none;
  return verdict;
}

}  // namespace

Verdict judge_gpu_failure(const CrashContext& context) {
  const Failure& failure = context.failure;
  if (!failure.address) return no_address(context);
  const int64_t page = *failure.address;
  const Allocation& owner =
      context.catalog.allocation(context.allocation_at(page, failure.span_bytes, failure.time_ns));
  const Arguments on_page = arguments_where(
      context, [&](const KernelArgument& one) { return overrun_of(context, one).distance_bytes < 0; });
  const Allocation& meant = on_page.empty() ? owner : context.catalog.allocation(on_page[0].allocation_id);
  if (owner.id && !owner.ended_by(failure.time_ns)) return access_to_live_memory(context, on_page, meant.id);

  // Linking forgets a freed buffer once any part of its range is handed out again, so a pointer into one can
  // seem to point into no allocation.
  const Arguments dangling = on_page.empty() && owner.id ? unallocated_from(context, owner.address) : on_page;
  if (!dangling.empty()) return blame(context, dangling, use_after_end(meant), meant.id);

  std::optional<HostMapping> mapping = context.mapping_at(page);
  if (mapping && !mapping->is_ordinary_memory()) mapping.reset();
  if (mapping) {
    const Arguments host_pointers = unallocated_from(context, mapping->start_address);
    if (!host_pointers.empty()) return blame(context, host_pointers, HostPointerOnGpu{*mapping});
  } else if (page >= 0 && page < kNullReachBytes && !owner.id) {
    const Arguments nulls = arguments_where(
        context, [&](const KernelArgument& one) { return one.address == 0 && may_be_pointer(context, one); });
    if (page < kNullRegionBytes || !nulls.empty()) return blame(context, nulls, null_pointer(context));
  }
  // A pointer at this very page explains it better than a buffer some way off.
  if (!owner.id && !unallocated_from(context, page).empty()) return unknown_address(context);

  const Arguments near = buffers_within(context, 0, kOverrunReach);
  if (!near.empty()) return out_of_bounds(context, near, owner.id);
  if (owner.id) return blame(context, {}, use_after_end(owner), owner.id);
  return mapping ? blame(context, {}, HostPointerOnGpu{*mapping}) : unknown_address(context);
}

}  // namespace uvmprof::analysis::crash
