// What each verdict says, and what it advises.
#include "base/readable.hpp"
#include "base/text.hpp"
#include "wording/crash.hpp"
#include "wording/phrases.hpp"

namespace uvmprof::wording {
namespace {

using namespace profile;

const char* what_went_wrong(int64_t code) {
  switch (code) {
    case kIllegalAddress: return "used an illegal address";
    case 702: return "ran for longer than the system allows";
    case 710: return "failed an assert";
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
    case 710: return "Read the assert's own message in the program's output.";
    case 721: return "Deallocate all tensor memory (tcgen05.dealloc) before the kernel ends.";
    case 214:
    case 220: return "This is the hardware's fault. Run `nvidia-smi -q`, and read the kernel's log.";
    case 810:
    case 911: return "The cause lies outside the program. Read the log of MPS, or of the device.";
    default: return "Check the indices and the pointers that the kernel uses.";
  }
}

std::string managed_peaks_line(const std::vector<int64_t>& peaks) {
  if (peaks.size() < 2) return {};
  std::vector<std::string> texts;
  std::ranges::transform(peaks, std::back_inserter(texts), bytes_text);
  return fmt::format(
      "From the start of the run to its end, live managed memory peaked at {}: {}. The view live_memory has "
      "every change.",
      listed(texts), peaks.back() > peaks.front() ? "it grew" : "it did not grow, so this is no leak");
}

// One `write` for each verdict.
struct VerdictWriter : Draft {
  Catalog& catalog;
  const Crash& crash;
  const Failure& failure = crash.failure;
  const Verdict& verdict = crash.verdict;

  // "Kernel `scale`", "A kernel", "The host"
  std::string culprit() const {
    if (!failure.on_gpu()) return "The host";
    const bool one_kernel = shared_by(catalog, verdict.suspects, &Launch::name).has_value();
    return capitalized(launch_name(catalog, one_kernel ? verdict.suspects[0].launch_id : LaunchId()));
  }

  // "Kernel `scale` wrote to", "The host read"
  std::string access() const {
    if (failure.access == record::Access::read) return culprit() + " read";
    return culprit() + (failure.access == record::Access::write ? " wrote to" : " accessed");
  }

  // "page 0x7f0000000000", "address 0x7f0000000010"
  std::string location() const {
    return (failure.span_bytes > 1 ? "page " : "address ") + address_text(failure.address.value_or(0));
  }

  std::string buffer() const { return buffer_name(catalog, verdict.allocation_id); }
  std::string argument() const { return kernel_argument_text(catalog, verdict.argument.value()); }
  void add_lifetime() { add(lifetime_lines(catalog, verdict.allocation_id, failure.time_ns)); }

  std::string overrun_text(const Overrun& overrun) const {
    return fmt::format(
        "memory {} {} of {}",
        overrun.distance_bytes < failure.span_bytes ? "just" : bytes_text(overrun.distance_bytes),
        overrun.is_past_end ? "past the end" : "before the start",
        buffer_text(catalog, overrun.allocation_id));
  }

  void write(const OutOfBounds& facts) {
    fix = "Check the kernel's index against the buffer's size.";
    std::vector<std::string> overruns;
    for (const Overrun& overrun : facts.overruns) overruns.push_back(overrun_text(overrun));
    if (!failure.on_gpu()) {
      say("{} {}.", access(), overruns[0]);
      add_lifetime();
      say("The buffer is named only because this is the first unmapped page after it.");
      fix = "Check the index on that line against the buffer's size.";
    } else if (overruns.size() > 1) {
      say("{} memory outside the buffers that it was given.", access());
      say("The evidence does not decide which one was meant: {} is {}.", location(), listed(overruns));
    } else {
      say("{} {}.", access(), overruns[0]);
      say("{} points into that buffer. It is the only one given that is near {}, which means within {} times "
          "its size.",
          argument(), location(), kOverrunReach);
      if (const int64_t divisor = facts.fitting_divisor) {
        say("The offset, {}, would fit if divided by {}.",
            bytes_text(*failure.address - verdict.argument->address), divisor);
        fix = fmt::format(
            "Look for an offset in bytes that is used as an index: adding 1 to a pointer to {0}-byte "
            "elements moves it {0} bytes.",
            divisor);
      }
      add_lifetime();
    }
    if (const Allocation& former = catalog.allocation(facts.former_owner_id); former.id) {
      say("That page once held {}, {} at {}: a stale pointer read from memory would look the same.",
          buffer_text(catalog, former.id), ending_text(former), place_text(catalog, former.free_site_id));
    }
  }

  void write(UseAfterFree /*facts*/) {
    say("{} {} after it was {}.", access(), buffer(), ending_text(catalog.allocation(verdict.allocation_id)));
    if (verdict.argument) {
      say("{} still points into it.", argument());
    } else if (failure.on_gpu()) {
      say("No argument points into it, so this is weaker evidence: the pointer probably came from memory, "
          "but a wild index could have landed there too.");
    }
    add_lifetime();
    if (const FailedCall& call = failure.first_report; failure.evidence == CrashEvidence::failed_call)
      add(source_line(catalog, "Passed to " + printable(call.api) + ", which failed,", call.site_id));
    fix = "Free the buffer after its last use, or allocate it again first.";
  }

  void write(UseAfterReset /*facts*/) {
    write(UseAfterFree{});
    fix = "A reset frees every allocation of the device. Remove it, or allocate again after it.";
  }

  void add_null_access(std::string_view lead) {
    say("{}{} a null pointer ({}).", lead, access(), location());
    if (!failure.on_gpu()) return;
    add(verdict.argument ? argument() + " is null."
                         : "No argument is null, so the pointer came from a struct or from memory.");
  }

  void write(NullPointer /*facts*/) {
    add_null_access("");
    fix = "Find where that pointer should be set, and check that its allocation succeeds.";
  }

  void write(const HostPointerOnGpu& facts) {
    say("{} {}, which this GPU cannot {}.", access(), mapping_text(facts.mapping),
        failure.reason == record::FatalReason::permissions ? "access in that way" : "reach");
    if (verdict.argument) {
      say("{} is {}, which no CUDA call allocated.", argument(), address_text(verdict.argument->address));
    } else {
      say("No argument points at {}, so the pointer probably lay inside data that was copied to the GPU. A "
          "wild index could have landed there too.",
          location());
    }
    fix =
        "Allocate that data with cudaMallocManaged, or copy it to memory from cudaMalloc and pass that "
        "pointer.";
  }

  void write(DevicePointerOnHost /*facts*/) {
    say("{} {}, which is device memory: only a GPU can use that pointer.", access(), buffer());
    add_lifetime();
    fix = "Copy the data with cudaMemcpy, or allocate it with cudaMallocManaged, which both sides can use.";
  }

  void write(ConcurrentHostAccess /*facts*/) {
    say("{} managed {} while a kernel could still be running.", access(), buffer());
    add_lifetime();
    say("This GPU has no concurrent managed access: any unfinished kernel, even an empty one, takes all "
        "managed memory from the host.");
    fix =
        "Call cudaDeviceSynchronize() before that line, keep what the host needs in ordinary memory, or tie "
        "the buffer to one stream with cudaStreamAttachMemAsync.";
  }

  void add_memory_use(const MemoryUse& memory) {
    add(live_totals_line(memory.live));
    add(managed_peaks_line(memory.managed_peak_bytes));
  }

  void write(const OutOfMemory& facts) {
    if (facts.refusal) {
      add_refusal(*this, catalog, *facts.refusal);
      if (facts.used_null_pointer)
        add_null_access("The program went on, probably with that pointer still null. ");
      return;
    }
    say("{} {}, and the driver found no memory for the page.", access(), buffer());
    add_lifetime();
    say("The access itself was valid: the driver gives up on every fault that is waiting.");
    add_memory_use(facts.memory);
    fix = "Managed memory is bounded by the host's and the GPUs' memory together. Hold less of it at once.";
  }

  void add_history(const PageHistory& history) {
    if (history.earlier_owners > 0)
      say("That address had belonged to {} before.", counted(history.earlier_owners, "other allocation"));
    if (!history.is_complete) return;
    say("Until then the buffer had {} and {}, and {} of it had moved.{}",
        counted(history.cpu_faults, "CPU fault"), counted(history.gpu_faults, "GPU fault"),
        bytes_text(history.moved_bytes),
        history.may_be_touched ? "" : " This page had never been touched before.");
  }

  void add_vendor_report(const std::vector<UsedGpu>& gpus) {
    std::vector<std::string> items;
    for (const UsedGpu& gpu : gpus) {
      const char* mark = gpu.failed ? ", which failed too" : "";
      if (gpu.id == failure.device_id) mark = ", which failed first";
      items.push_back(fmt::format("{} ({}{})", device_text(catalog, gpu.id),
                                  printable(catalog.device(gpu.id).name), mark));
    }
    const Process& process = catalog.process(crash.process_id);
    if (!process.driver_version.empty()) items.push_back("driver " + printable(process.driver_version));
    if (!process.cuda_version.empty()) items.push_back("CUDA " + printable(process.cuda_version));
    if (failure.evidence == CrashEvidence::fatal_fault)
      items.push_back(
          fmt::format("fatal fault type {} with reason {}", failure.fault_type, word(failure.reason)));
    if (!items.empty()) say("For a vendor report: {}.", listed(items, items.size()));
  }

  void write(const ValidAccessFailed& facts) {
    using enum ValidAccessFailed::Obstacle;
    say("{} {} while it was live, and yet the access failed.", access(), buffer());
    add_lifetime();
    say("{} is {}.", capitalized(location()),
        facts.is_last_page ? "at the buffer's end" : bytes_text(facts.offset_bytes) + " into the buffer");
    switch (facts.obstacle) {
      case open_mapping:
      case closed_mapping:
        add(facts.obstacle == open_mapping
                ? "It is a mapping, which cuMemSetAccess had opened to that side, perhaps for reading only."
                : "It is a mapping, and no cuMemSetAccess that opens it to that side was recorded.");
        fix =
            "Call cuMemSetAccess for the whole range and each GPU that uses it, and unmap it only after its "
            "last use.";
        break;
      case other_owner:
        say("It belongs to another process or API, whose calls are not in this recording.");
        fix = "Check that its owner keeps it alive, and mapped, until this use has finished.";
        break;
      case other_gpu:
        say("It is memory of {}, and the access came from {}.",
            device_text(catalog, catalog.allocation(verdict.allocation_id).device_id),
            device_text(catalog, failure.device_id));
        fix = "Call cudaDeviceEnablePeerAccess first, or allocate the buffer with cudaMallocManaged.";
        break;
      case permissions:
        say("The driver says that the page does not permit this kind of access.");
        fix = "Check whether the range was registered, mapped or protected as read-only.";
        break;
      case none:
        say("No fault of the program was found.");
        add_history(facts.history);
        add_memory_use(facts.memory);
        add_vendor_report(facts.gpus);
        fix =
            "Use a newer driver. If it still fails, send NVIDIA this text, the profile and the output of "
            "nvidia-bug-report.sh.";
    }
  }

  void write(const UnknownAddress& facts) {
    using enum UnknownAddress::Arguments;
    say("{} {}, which is in no {}allocation, live or freed.", access(), location(),
        failure.on_gpu() ? "" : "CUDA ");
    fix = failure.on_gpu()
              ? "Check the indices and the pointers that the kernel computes or loads."
              : "Nothing ties this crash to CUDA. Use a debugger, or build with -fsanitize=address.";
    if (facts.arguments == unreadable) say("Not all the suspects' arguments could be read.");
    if (facts.arguments == all_valid)
      say("The pointer arguments are all valid, so the kernel computed this address or read it from memory.");
    if (facts.arguments == one_bad_elsewhere)
      say("{} points into no live allocation, but not near that address.", argument());
    if (facts.arguments == one_bad_nearby) {
      say("{} is {}, which no recorded CUDA call allocated.", argument(),
          address_text(verdict.argument->address));
      fix = "Check where that pointer comes from: it may never have been set, or point at host memory.";
    }
    if (facts.nearby) {
      say("It is {}: too far to blame that buffer, though a loop that ran on past it would fail only about "
          "there.",
          overrun_text(*facts.nearby));
    }
  }

  std::string flaw_text(const NoAddress& facts, const Allocation& allocation) const {
    using enum NoAddress::Flaw;
    const std::string address = address_text(verdict.argument->address);
    switch (facts.flaw) {
      case misaligned:
        return fmt::format("is {}, not a multiple of its {}-byte elements", address, facts.element_bytes);
      case dangling:
        return fmt::format("points into {}, which had been {}", buffer_name(catalog, allocation.id),
                           ending_text(allocation));
      case null: return "is null";
      default: return fmt::format("is {}, which no CUDA call allocated", address);
    }
  }

  void write(const NoAddress& facts) {
    if (!failure.on_gpu()) {
      say("The host died of a bad memory access, whose address is not known.");
      add(failure.evidence == CrashEvidence::signal
              ? "The signal carried no address: it was sent, or the pointer was far from any valid one."
              : "The signal was not recorded: a handler of the program's own may have taken it, or a thread "
                "that had made no CUDA call may have run out of stack.");
      fix = "Run the program in a debugger.";
      return;
    }
    say("{} {}.", culprit(), what_went_wrong(failure.first_report.code));
    add(facts.fatal_faults_recorded
            ? "The error raised no page fault, so its address is not known."
            : "Its address is not known. Only `--source driver` records every fault that is fatal.");
    if (verdict.argument) {
      const Allocation& allocation = catalog.allocation(verdict.argument->allocation_id);
      say("{} {}. That is a likely cause, not a proven one.", argument(), flaw_text(facts, allocation));
      if (allocation.id) add(lifetime_lines(catalog, allocation.id, failure.time_ns));
    } else if (!verdict.suspects.empty()) {
      say("No pointer argument that was recorded explains it.");
    }
    fix = what_to_do(failure.first_report.code);
  }
};

}  // namespace

Draft verdict_draft(Catalog& catalog, const Crash& crash) {
  VerdictWriter writer{{}, catalog, crash};
  std::visit([&](const auto& facts) { writer.write(facts); }, crash.verdict.facts);
  return {writer.lines, writer.fix};
}

}  // namespace uvmprof::wording
