// What the explanations of a fault, an allocation and a launch have in common.
#pragma once

#include "base/readable.hpp"
#include "report/explain/explain.hpp"
#include "report/files.hpp"
#include "report/terminal.hpp"
#include "wording/phrases.hpp"

namespace uvmprof::report {

using Lines = std::vector<std::string>;

// Throws Error unless the view has a row with this id.
void require_row(const store::Database& database, std::string_view noun, std::string_view view, int64_t id);
int64_t last_id(const store::Database& database, std::string_view view);

// Prints nothing if every line is empty.
void print_topic(const Terminal& terminal, std::string_view name, const Lines& lines);

// The headlines of the crashes, warnings and findings that name the allocation or the launch.
Lines mention_lines(const store::Database& database, AllocationId allocation_id, LaunchId launch_id);

// The user's frames in the stack of a row of `allocations` or `launches`, innermost first. Empty if there is
// one and it has a line, since the site says as much.
Lines stack_lines(const store::Database& database, std::string_view view, int64_t id);

// "launch 7, kernel `add` (add.cu:20)"
std::string numbered(profile::Catalog& catalog, LaunchId id);
// "allocation 3, `x` (32 MiB, add.cu:12)"
std::string numbered(profile::Catalog& catalog, AllocationId id);
// "412.305 ms": a moment of the run, finely enough to order events.
std::string moment_text(int64_t time_ns);
// "to GPU 0", "to the host"
std::string destination_text(profile::Catalog& catalog, DeviceId to_device_id);

}  // namespace uvmprof::report
