#include "report/explain/explanation.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace uvmprof::report {

void require_row(const store::Database& database, std::string_view noun, std::string_view view, int64_t id) {
  if (database.integer(fmt::format("SELECT 1 FROM {} WHERE id = ?", view), id)) return;
  const int64_t last = last_id(database, view);
  throw Error(fmt::format("there is no {} {} in this profile", noun, id),
              last != 0 ? fmt::format("The last is {}. List them with: uvmprof sql FILE 'SELECT * FROM {}'",
                                      last, view)
                        : fmt::format("It has no {}; `uvmprof report FILE` says what was recorded.", view));
}

// On a view with joins, max(id) would read every row.
int64_t last_id(const store::Database& database, std::string_view view) {
  return database.integer(fmt::format("SELECT id FROM {} ORDER BY id DESC LIMIT 1", view)).value_or(0);
}

void print_topic(const Terminal& terminal, std::string_view name, const Lines& lines) {
  const std::string text = wording::joined_lines(lines);
  if (!text.empty()) terminal.paragraph(text, Style::plain, fmt::format("{:<12}", name));
}

Lines mention_lines(const store::Database& database, AllocationId allocation_id, LaunchId launch_id) {
  struct Mention {
    bool is_crash = false;
    FindingId finding_id;
    std::string message;
    UVMPROF_COLUMNS(is_crash, finding_id, message)
  };
  Lines lines;
  for (const Mention& row :
       store::rows<Mention>(database, report_file("explain/mentions.sql"), allocation_id, launch_id)) {
    const std::string what = row.finding_id ? fmt::format("Finding {}", row.finding_id)
                             : row.is_crash ? "Crash"
                                            : "Warning";
    lines.push_back(what + ": " + row.message.substr(0, row.message.find('\n')));
  }
  return lines;
}

Lines stack_lines(const store::Database& database, std::string_view view, int64_t id) {
  struct StackFrame {
    std::string function, file, module;
    int64_t line = 0, module_offset = 0;
    UVMPROF_COLUMNS(function, file, module, line, module_offset)
  };
  const std::string sql = fmt::format(
      "SELECT * FROM frames WHERE stack_id = (SELECT stack_id FROM {} WHERE id = ?) AND is_user_code ORDER "
      "BY depth",
      view);
  Lines lines;
  bool has_line = false;
  for (const StackFrame& frame : store::rows<StackFrame>(database, sql, id)) {
    has_line |= frame.line != 0;
    const std::string place =
        frame.line != 0 ? fmt::format("{}:{}", base_name(frame.file), frame.line)
                        : fmt::format("{}+{}", base_name(frame.module), address_text(frame.module_offset));
    lines.push_back(printable(place) +
                    (frame.function.empty() ? "" : " in " + wording::quoted(short_name(frame.function))));
  }
  if (has_line && lines.size() == 1) return {};
  if (!has_line && !lines.empty())
    lines.emplace_back("Build with -g to get lines, and the names of buffers.");
  return lines;
}

std::string numbered(profile::Catalog& catalog, LaunchId id) {
  return fmt::format("launch {}, {}", id, wording::launch_text(catalog, id));
}

std::string numbered(profile::Catalog& catalog, AllocationId id) {
  return fmt::format("allocation {}, {}", id, wording::buffer_text(catalog, id));
}

std::string moment_text(int64_t time_ns) {
  return fmt::format("{:.3f} ms", static_cast<double>(time_ns) / 1e6);
}

std::string destination_text(profile::Catalog& catalog, DeviceId to_device_id) {
  return "to " + (to_device_id ? wording::device_text(catalog, to_device_id) : "the host");
}

}  // namespace uvmprof::report
