// Reads another tool's file as uvmprof's own records.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace uvmprof::import {

struct ImportedRun {
  std::string tool;
  std::string tool_version;
  std::string command;
  std::string host;
  std::string started_at;
  std::optional<int64_t> duration_ns;
};

// Takes whole records of one process, timed from the start of the run and ending in a Watermark. Processes
// are numbered from 0 in the order of their first call.
using RecordSink = std::function<void(size_t process, std::span<const std::byte> records)>;

// Faults and migrations are the bulk of a file, and are nearly always listed in time order. Checking that
// beforehand would read them twice.
enum class Order : uint8_t { as_listed, sorted };

// They were not. The records so far are of no use, and the file has to be read again with Order::sorted.
struct NotInOrder : std::exception {};

// Reads an Nsight Systems SQLite export or an nvprof file. Any other content ends in an Error.
ImportedRun read_trace(const std::string& path, Order order, const RecordSink& sink);

}  // namespace uvmprof::import
