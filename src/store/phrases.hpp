// How a diagnosis names things. Users' text passes through printable(), so each phrase is a single line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "store/catalog.hpp"

namespace uvmprof::store {

// "`text`"
std::string quoted(std::string_view text);
// "a, b and c", or "a, b and 7 more"
std::string listed(const std::vector<std::string>& items, size_t most = 4);
// "a\nb", without the empty ones
std::string joined_lines(const std::vector<std::string>& lines);
std::string capitalized(std::string text);
// "once", "12 times"
std::string times_text(int64_t count);
// "1st"
std::string ordinal_text(int64_t number);

// "solver.cu:12", or the function and module where there is no line
std::string place_text(Catalog& catalog, int64_t site_id);
// "solver.cu:12 in `smooth`"
std::string host_code_text(Catalog& catalog, int64_t site_id);
// " (inlined at solver.cu:40)", or nothing. A load is often put down to a small function that uses its value.
std::string inlined_at_text(Catalog& catalog, int64_t stack_id);
// "Freed at solver.cu:12: cudaFree(x);", or nothing if the place is not known
std::string source_line(Catalog& catalog, std::string_view what, int64_t site_id, int64_t stack_id = 0);

// "`x`", or "the buffer from solver.cu:12"
std::string buffer_name(Catalog& catalog, int64_t allocation_id);
// "`x` (32 MiB, solver.cu:12)"
std::string buffer_text(Catalog& catalog, int64_t allocation_id);
// "freed", "destroyed by a device reset"
std::string ending_text(const Allocation& allocation);
// The lines that say where it was allocated and, if it had by `time_ns`, where it ended.
std::vector<std::string> lifetime_lines(Catalog& catalog, int64_t allocation_id, int64_t time_ns);

// "kernel `add`", "`cudaMemcpy`"
std::string launch_name(Catalog& catalog, int64_t launch_id);
// "kernel `add` (solver.cu:20)"
std::string launch_text(Catalog& catalog, int64_t launch_id);
// "grid 8x8, block 256"
std::string geometry_text(const Launch& launch);
// "2nd argument", "2nd argument (byte 8 of a struct)"
std::string argument_text(const Argument& argument);

// "the default stream", "stream 13"
std::string stream_text(Catalog& catalog, int64_t stream_id);
// "GPU 0"
std::string device_text(Catalog& catalog, int64_t device_id);
// "process 4711", "rank 3 (process 4711)"
std::string process_text(const Process& process);

}  // namespace uvmprof::store
