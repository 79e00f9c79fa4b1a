#include "import/process_records.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace uvmprof::import {
namespace {

constexpr int64_t kMostDevices = 1024;

// Processors find their devices by UUID, so a GPU without one is told apart by its ordinal.
record::Uuid parse_uuid(std::string_view hex, int32_t ordinal) {
  record::Uuid uuid{};
  if (hex.size() != 2 * uuid.size()) {
    uuid[14] = static_cast<uint8_t>((ordinal + 1) >> 8);
    uuid[15] = static_cast<uint8_t>(ordinal + 1);
    return uuid;
  }
  for (size_t index = 0; index < uuid.size(); ++index) {
    std::from_chars(hex.data() + 2 * index, hex.data() + 2 * index + 2, uuid[index], 16);
  }
  return uuid;
}

// From CUpti_ActivityStreamFlag.
std::optional<record::StreamKind> stream_kind(int64_t flag) {
  switch (flag) {
    case 1: return record::StreamKind::blocking;
    case 2: return record::StreamKind::non_blocking;
    case 3: return record::StreamKind::legacy_default;
    default: return std::nullopt;
  }
}

}  // namespace

TraceTables::TraceTables(const store::Database& trace)
    : string(trace.prepare("SELECT value FROM in_strings WHERE id = ?1")),
      process(trace.prepare("SELECT executable, arguments, rank FROM in_processes WHERE pid = ?1")),
      device(trace.prepare(R"(
          SELECT uuid, memory_bytes, name, pci_address, major, minor FROM in_devices
          WHERE ordinal = ?2 AND coalesce(pid, ?1) = ?1 ORDER BY pid IS NULL)")),
      stream(trace.prepare("SELECT flag FROM in_streams WHERE pid = ?1 AND context = ?2 AND stream = ?3")),
      frames(
          trace.prepare("SELECT function, module FROM in_frames WHERE stack = ?1 ORDER BY depth LIMIT 256")) {
  for (auto kind = trace.query("SELECT kind, state FROM recorded_kinds"); kind.step();) {
    coverage.push_back({.kind = record::from_word<record::EventKind>(kind.text(0)).value(),
                        .state = record::from_word<record::Coverage>(kind.text(1)).value()});
  }
  auto platform =
      trace.query("SELECT driver_version, cuda_version, page_bytes, pages_on_demand FROM platform");
  platform.step();
  driver_version = platform.text(0);
  cuda_version = platform.text(1);
  page_bytes = static_cast<uint32_t>(platform.integer(2));
  pages_on_demand = platform.integer(3) != 0;
}

ProcessRecords::ProcessRecords(TraceTables& tables, int64_t pid, int64_t start_ns)
    : tables_(tables), pid_(pid) {
  store::Statement& row = tables.process.bind(pid);
  const bool listed = row.step();
  const std::string executable = listed ? row.text(0) : "";
  if (!executable.empty()) command_ = shell_word(executable) + row.text(1);
  buffer_.add(
      record::ProcessStart{.start_ns = start_ns,
                           .pid = static_cast<int32_t>(pid),
                           .page_bytes = tables.page_bytes,
                           .rank = static_cast<int32_t>(listed ? row.optional_integer(2).value_or(-1) : -1)});

  uint32_t kinds = 0;
  for (const record::CoverageReport& report : tables.coverage) kinds |= record::bit(report.kind);
  buffer_.add(
      record::Recording{.kinds = kinds, .source = record::Source::imported, .detail = record::Detail::full});
  for (const record::CoverageReport& report : tables.coverage) buffer_.add(report);

  add_fact(record::FactKey::command, command_);
  add_fact(record::FactKey::executable, executable);
  add_fact(record::FactKey::driver_version, tables.driver_version);
  add_fact(record::FactKey::cuda_version, tables.cuda_version);
  add_fact(record::FactKey::source_note,
           "CUPTI's records: one address for each batch of GPU faults, and losses go unreported");
}

void ProcessRecords::add_fact(record::FactKey key, const std::string& value) {
  if (!value.empty()) buffer_.add(record::Fact{key}, value);
}

record::TextId ProcessRecords::text(const std::string& value) {
  if (value.empty()) return {};
  const auto [entry, added] = texts_.try_emplace(value, static_cast<record::TextId>(texts_.size() + 1));
  if (added) buffer_.add(record::Text{entry->second}, value);
  return entry->second;
}

record::TextId ProcessRecords::text(std::optional<int64_t> string_id) {
  if (!string_id) return {};
  const auto [entry, added] = strings_.try_emplace(*string_id);
  if (added && tables_.string.bind(*string_id).step()) entry->second = text(tables_.string.text(0));
  return entry->second;
}

record::StackId ProcessRecords::add_stack(std::span<const record::NamedFrame> frames) {
  if (frames.empty()) return {};
  const auto id = static_cast<record::StackId>(++stacks_);
  buffer_.add(record::NamedStack{.id = id}, frames);
  return id;
}

record::StackId ProcessRecords::call_stack(std::optional<int64_t> stack) {
  if (!stack) return {};
  const auto [entry, added] = call_stacks_.try_emplace(*stack);
  if (!added) return entry->second;
  std::vector<record::NamedFrame> frames;
  for (store::Statement& frame = tables_.frames.bind(*stack); frame.step();) {
    frames.push_back(
        {.function = text(frame.optional_integer(0)), .module = text(frame.optional_integer(1))});
  }
  return entry->second = add_stack(frames);
}

record::StackId ProcessRecords::place_stack(const Place& place) {
  if (place == Place{}) return {};
  const auto [entry, added] = place_stacks_.try_emplace(place);
  if (!added) return entry->second;
  const auto& [function, module, file, line] = place;
  const record::NamedFrame frame{.function = text(function),
                                 .file = text(file),
                                 .module = text(module),
                                 .line = static_cast<uint32_t>(line.value_or(0))};
  return entry->second = add_stack({&frame, 1});
}

record::ProcessorIndex ProcessRecords::processor(std::optional<int64_t> device) {
  if (!device) return record::kCpu;
  if (*device < 0 || *device >= kMostDevices)
    throw Error(fmt::format("an event is on GPU number {}", *device));
  if (devices_.insert(*device).second) define_device(static_cast<int32_t>(*device));
  return static_cast<record::ProcessorIndex>(*device + 1);
}

void ProcessRecords::define_device(int32_t ordinal) {
  record::Device device{.uuid = parse_uuid({}, ordinal), .ordinal = ordinal};
  if (store::Statement& row = tables_.device.bind(pid_, ordinal); row.step()) {
    device.uuid = parse_uuid(row.text(0), ordinal);
    device.memory_bytes = row.integer(1);
    device.name = text(row.text(2));
    device.pci_address = text(row.text(3));
    device.compute_major = static_cast<uint8_t>(row.integer(4));
    device.compute_minor = static_cast<uint8_t>(row.integer(5));
  }
  constexpr uint8_t kPascal = 6;
  if (tables_.pages_on_demand) device.demand_paging = 1;
  if (device.compute_major > 0 && device.compute_major < kPascal) device.demand_paging = 0;
  buffer_.add(device);
  buffer_.add(record::Processor{device.uuid, static_cast<record::ProcessorIndex>(ordinal + 1)});
}

void ProcessRecords::define_stream(int64_t device, uint32_t context, uint32_t stream) {
  if (!streams_.emplace(context, stream).second) return;
  processor(device);
  if (contexts_.insert(context).second) buffer_.add(record::Context{context, static_cast<int32_t>(device)});
  store::Statement& row = tables_.stream.bind(pid_, context, stream);
  if (const auto kind = row.step() ? stream_kind(row.integer(0)) : std::nullopt) {
    buffer_.add(record::Stream{.context = context, .id = stream, .kind = *kind});
  }
}

}  // namespace uvmprof::import
