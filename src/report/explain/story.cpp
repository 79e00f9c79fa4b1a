#include "report/explain/story.hpp"

#include "base/error.hpp"
#include "base/readable.hpp"
#include "report/files.hpp"
#include "store/phrases.hpp"

namespace uvmprof::report {

Story::Story(const store::Database& database, std::string_view noun, std::string_view view, int64_t id,
             std::FILE* stream)
    : catalog_(database), terminal_(stream) {
  if (database.integer(fmt::format("SELECT 1 FROM _{} WHERE id = ?", view), id)) return;
  const std::optional<int64_t> last = database.integer(fmt::format("SELECT max(id) FROM _{}", view));
  throw Error(
      fmt::format("there is no {} {} in this profile", noun, id),
      last ? fmt::format("The last is {}. List them with: uvmprof sql FILE 'SELECT * FROM {}'", *last, view)
           : fmt::format("It has no {}; `uvmprof report FILE` says what was recorded.", view));
}

void Story::topic(std::string_view name, const std::vector<std::string>& lines) const {
  const std::string text = store::joined_lines(lines);
  if (!text.empty()) terminal_.paragraph(text, Style::plain, fmt::format("{:<12}", name));
}

std::string Story::launch(int64_t id) { return fmt::format("launch {}, {}", id, launch_text(catalog_, id)); }

std::string Story::allocation(int64_t id) {
  return fmt::format("allocation {}, {}", id, buffer_text(catalog_, id));
}

std::string Story::coverage(int64_t process_id, std::string_view event_kind) const {
  store::Statement state = catalog_.database().query(
      "SELECT state FROM coverage WHERE process_id = ? AND event_kind = ?", process_id, event_kind);
  return state.step() ? state.text(0) : "not_recorded";
}

void Story::print_mentions(int64_t allocation_id, int64_t launch_id) {
  const auto headline = [](const store::NamedRow& row) {
    const std::string message = row.text("message");
    return row.text("what") + ": " + message.substr(0, message.find('\n'));
  };
  topic("See also", lines("mentions.sql", headline, allocation_id, launch_id));
}

std::string_view Story::text_of(std::string_view file) { return report_file("explain/" + std::string(file)); }

std::string moment_text(int64_t time_ns) {
  return fmt::format("{:.3f} ms", static_cast<double>(time_ns) / 1e6);
}

std::string destination_text(store::Catalog& catalog, int64_t to_device_id) {
  return "to " + (to_device_id == 0 ? "the host" : device_text(catalog, to_device_id));
}

}  // namespace uvmprof::report
