// An error that came without an address. All that can be done is to list the suspects and check their
// arguments.
#include <algorithm>

#include "analysis/clues/signature.hpp"
#include "analysis/crash/verdict.hpp"
#include "base/readable.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::crash {
namespace {

constexpr int64_t kAssert = 710;
constexpr int64_t kMisalignedAddress = 716;
constexpr int64_t kInvalidAddressSpace = 717;

const char* what_went_wrong(int64_t code) {
  switch (code) {
    case kIllegalAddress: return "used an illegal address";
    case 702: return "ran for longer than the system allows";
    case kAssert: return "failed an assert";
    case 714: return "overflowed or corrupted its stack";
    case 715: return "ran an illegal instruction";
    case kMisalignedAddress: return "used a misaligned address";
    case kInvalidAddressSpace:
      return "used an address in the wrong address space, as an index far out of bounds can";
    case 718: return "jumped to an invalid address";
    case 721: return "ended without releasing its tensor memory";
    case 226: return "made an access that the GPU contained, such as a bad one to a peer over NVLink";
    case 214: return "was stopped by an uncorrectable memory (ECC) error";
    case 220: return "was stopped by an uncorrectable NVLink error";
    case 810: return "was stopped because MPS terminated its client";
    case 911: return "was stopped by an error of an external device";
    default: return "failed";
  }
}

const char* what_to_do(int64_t code) {
  switch (code) {
    case kAssert: return "Read the assert's own message in the program's output.";
    case 721: return "Deallocate all tensor memory (tcgen05.dealloc) before the kernel ends.";
    case 214:
    case 220: return "This is the hardware's fault. Run `nvidia-smi -q`, and read the kernel's log.";
    case 810:
    case 911: return "The cause lies outside the program. Read the log of MPS, or of the device.";
    default: return "Check the indices and the pointers that the kernel uses.";
  }
}

const char* why_no_address(const Scene& scene) {
  constexpr const char* kSql =
      "SELECT state = 'complete' FROM _coverage WHERE process_id = ? AND event_kind = 'fatal_fault'";
  return scene.database().integer(kSql, scene.process.id) == 1
             ? "The error raised no page fault, so its address is not known."
             : "Its address is not known. Only `--source driver` records every fault that is fatal.";
}

// What is wrong with an argument, if that could have caused this error.
std::string flaw_text(const Scene& scene, const Given& given, int64_t code) {
  const store::Argument& argument = *given.argument;
  const ParameterType type = parameter_type(given.launch->name, argument.parameter).value_or(ParameterType{});
  if (code == kMisalignedAddress) {
    if (type.element_bytes == 0 || argument.address % type.element_bytes == 0) return {};
    return fmt::format("is {}, not a multiple of its {}-byte elements", address_text(argument.address),
                       type.element_bytes);
  }
  if (code != kIllegalAddress && code != kInvalidAddressSpace) return {};
  if (argument.dangling) {
    const store::Allocation& allocation = scene.catalog.allocation(argument.allocation_id);
    return fmt::format("points into {}, which had been {}", buffer_name(scene.catalog, allocation.id),
                       ending_text(allocation));
  }
  if (!type.is_pointer || argument.allocation_id != 0) return {};
  if (argument.address == 0) return "is null";
  if (scene.catalog.device(given.launch->device_id).reaches_host_memory) return {};
  return fmt::format("is {}, which no CUDA call allocated", address_text(argument.address));
}

Verdict host_crash(const Scene& scene) {
  return {
      .word = "no_address",
      .headline = "The host died of a bad memory access, whose address is not known.",
      .facts = {scene.failure.evidence == Evidence::signal
                    ? "The signal carried no address: it was sent, or the pointer was far from any valid one."
                    : "The signal was not recorded: a handler of the program's own may have taken it, or a "
                      "thread that had "
                      "made no CUDA call may have run out of stack."},
      .fix = "Run the program in a debugger."};
}

}  // namespace

Verdict judge_without_address(const Scene& scene) {
  if (!scene.failure.on_gpu) return host_crash(scene);
  const int64_t code = scene.failure.first_report ? scene.failure.first_report->code : 0;
  const std::vector<Given> flawed =
      given_where(scene, [&](const Given& given) { return !flaw_text(scene, given, code).empty(); });
  // Many kernels take a null pointer for an input that is optional, so one narrows nothing down.
  std::vector<Given> telling;
  std::ranges::copy_if(flawed, std::back_inserter(telling),
                       [](const Given& given) { return given.argument->address != 0; });

  Verdict verdict{.word = "no_address", .suspects = holders(scene, telling), .sanitizer_helps = true};
  verdict.headline = fmt::format("{} {}.", culprit_text(scene, verdict.suspects), what_went_wrong(code));
  verdict.facts = {why_no_address(scene)};
  verdict.fix = what_to_do(code);
  if (flawed.empty()) {
    if (!scene.suspects.empty())
      verdict.facts.emplace_back("No pointer argument that was recorded explains it.");
    return verdict;
  }
  const Given& first = telling.empty() ? flawed[0] : telling[0];
  verdict.facts.push_back(fmt::format("{} {}. That is a likely cause, not a proven one.",
                                      given_text(scene, first), flaw_text(scene, first, code)));
  const int64_t allocation_id = first.argument->allocation_id;
  const auto same_buffer = [&](const Given& given) { return given.argument->allocation_id == allocation_id; };
  if (allocation_id != 0)
    append(verdict.facts, lifetime_lines(scene.catalog, allocation_id, scene.failure.time_ns));
  if (std::ranges::all_of(telling, same_buffer)) verdict.allocation_id = allocation_id;
  return verdict;
}

}  // namespace uvmprof::analysis::crash
