#include "store/phrases.hpp"

#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/words.hpp"

namespace uvmprof::store {
namespace {

// Generated code has lines and names of any length.
std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 160;
  return printable(shortened(text, kLongest));
}

std::string dimensions_text(const std::array<int64_t, 3>& size) {
  if (size[2] != 1) return fmt::format("{}x{}x{}", size[0], size[1], size[2]);
  return size[1] != 1 ? fmt::format("{}x{}", size[0], size[1]) : std::to_string(size[0]);
}

}  // namespace

std::string quoted(std::string_view text) { return "`" + excerpt(text) + "`"; }

std::string listed(const std::vector<std::string>& items, size_t most) {
  const size_t shown = std::min(items.size(), most);
  std::string text;
  for (size_t index = 0; index < shown; ++index) {
    text += (index == 0 ? "" : index + 1 == items.size() ? " and " : ", ") + items[index];
  }
  if (shown < items.size())
    text += " and " + count_text(static_cast<int64_t>(items.size() - shown)) + " more";
  return text;
}

std::string joined_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (!line.empty()) text += (text.empty() ? "" : "\n") + line;
  }
  return text;
}

std::string capitalized(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string times_text(int64_t count) {
  return count == 1 ? "once" : count == 2 ? "twice" : counted(count, "time");
}

std::string ordinal_text(int64_t number) {
  const int64_t last = number % 100 / 10 == 1 ? 0 : number % 10;
  return count_text(number) + (last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th");
}

std::string place_text(Catalog& catalog, int64_t site_id) {
  const Site& site = catalog.site(site_id);
  if (!site.file.empty()) return fmt::format("{}:{}", excerpt(base_name(site.file)), site.line);
  if (site.module.empty())
    return site.function.empty() ? "an unknown line" : quoted(short_name(site.function));
  const std::string offset = excerpt(base_name(site.module)) + "+" + address_text(site.module_offset);
  return site.function.empty() ? offset : offset + " in " + quoted(short_name(site.function));
}

std::string host_code_text(Catalog& catalog, int64_t site_id) {
  const Site& site = catalog.site(site_id);
  const bool has_both = !site.file.empty() && !site.function.empty();
  return place_text(catalog, site_id) + (has_both ? " in " + quoted(short_name(site.function)) : "");
}

std::string inlined_at_text(Catalog& catalog, int64_t stack_id) {
  if (stack_id == 0) return {};
  Statement frames = catalog.database().query(
      "SELECT inlined, file, line FROM _frames WHERE stack_id = ? AND is_user_code ORDER BY depth", stack_id);
  if (!frames.step() || frames.integer(0) == 0 || !frames.step() || frames.is_null(1)) return {};
  return fmt::format(" (inlined at {}:{})", excerpt(base_name(frames.text(1))), frames.integer(2));
}

std::string source_line(Catalog& catalog, std::string_view what, int64_t site_id, int64_t stack_id) {
  if (site_id == 0) return {};
  const std::string text = excerpt(trimmed(catalog.site(site_id).source_text));
  return fmt::format("{} at {}{}{}", what, place_text(catalog, site_id), inlined_at_text(catalog, stack_id),
                     text.empty() ? "." : ": " + text);
}

std::string buffer_name(Catalog& catalog, int64_t allocation_id) {
  const Allocation& allocation = catalog.allocation(allocation_id);
  if (!allocation.name.empty()) return quoted(allocation.name);
  if (allocation.site_id == 0) return fmt::format("allocation {}", allocation_id);
  return "the buffer from " + place_text(catalog, allocation.site_id);
}

std::string buffer_text(Catalog& catalog, int64_t allocation_id) {
  const Allocation& allocation = catalog.allocation(allocation_id);
  const bool add_place = !allocation.name.empty() && allocation.site_id != 0;
  return fmt::format("{} ({}{})", buffer_name(catalog, allocation_id), bytes_text(allocation.bytes),
                     add_place ? ", " + place_text(catalog, allocation.site_id) : "");
}

std::string ending_text(const Allocation& allocation) {
  if (allocation.was_reset()) return "destroyed by a device reset";
  return allocation.end_reason == "pool_released" ? "released with its pool" : "freed";
}

std::vector<std::string> lifetime_lines(Catalog& catalog, int64_t allocation_id, int64_t time_ns) {
  const Allocation& allocation = catalog.allocation(allocation_id);
  const std::string made =
      fmt::format("Allocated ({} of {} memory)", bytes_text(allocation.bytes), printable(allocation.kind));
  std::vector<std::string> lines{allocation.site_id != 0 ? source_line(catalog, made, allocation.site_id)
                                                         : made + " at an unknown line."};
  if (allocation.ended_by(time_ns) && allocation.free_site_id != 0) {
    lines.push_back(source_line(catalog, capitalized(ending_text(allocation)), allocation.free_site_id));
  }
  return lines;
}

std::string launch_name(Catalog& catalog, int64_t launch_id) {
  const Launch& launch = catalog.launch(launch_id);
  if (launch.id == 0) return "a kernel";
  if (launch.name.empty()) return "a " + printable(launch.kind);
  return (launch.kind == "kernel" ? "kernel " : "") + quoted(short_name(launch.name));
}

std::string launch_text(Catalog& catalog, int64_t launch_id) {
  const int64_t site_id = catalog.launch(launch_id).site_id;
  return launch_name(catalog, launch_id) + (site_id != 0 ? " (" + place_text(catalog, site_id) + ")" : "");
}

std::string geometry_text(const Launch& launch) {
  return fmt::format("grid {}, block {}", dimensions_text(launch.grid), dimensions_text(launch.block));
}

std::string argument_text(const Argument& argument) {
  const std::string text = ordinal_text(argument.parameter + 1) + " argument";
  if (!argument.is_inside_struct()) return text;
  return fmt::format("{} (byte {} of a struct)", text, argument.parameter_offset);
}

std::string stream_text(Catalog& catalog, int64_t stream_id) {
  if (stream_id == 0) return "an unknown stream";
  const Stream& stream = catalog.stream(stream_id);
  return stream.kind == "legacy_default" ? "the default stream" : fmt::format("stream {}", stream.cuda_id);
}

std::string device_text(Catalog& catalog, int64_t device_id) {
  return device_id == 0 ? "the GPU" : fmt::format("GPU {}", catalog.device(device_id).ordinal);
}

std::string process_text(const Process& process) {
  const std::string text = fmt::format("process {}", process.pid);
  return process.rank ? fmt::format("rank {} ({})", *process.rank, text) : text;
}

}  // namespace uvmprof::store
