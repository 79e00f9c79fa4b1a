#include "analysis/link/places.hpp"

#include "base/readable.hpp"
#include "base/text.hpp"

namespace uvmprof::analysis {

Places::Places(const store::Database& database, Tables& tables, symbols::Symbolizer& symbolizer)
    : tables_(tables), symbolizer_(symbolizer) {
  for (store::Statement row = database.query("SELECT id, name, symbol FROM _names"); row.step();) {
    (row.is_null(2) ? names_[row.text(1)] : symbols_[row.text(2)]) = row.integer(0);
  }
  for (store::Statement row =
           database.query("SELECT id, function, file, line, module, module_offset FROM _sites");
       row.step();) {
    sites_[{row.text(1), row.text(2), row.integer(3), row.text(4), row.integer(5)}] = row.integer(0);
  }
}

Id Places::name(const std::string& text) {
  if (text.empty()) return 0;
  Id& id = names_[text];
  if (id == 0) id = tables_.names.append(text, std::nullopt);
  return id;
}

Id Places::symbol(const std::string& mangled) {
  if (mangled.empty()) return 0;
  Id& id = symbols_[mangled];
  if (id == 0) id = tables_.names.append(symbols::demangle(mangled), mangled);
  return id;
}

Place Places::site(const symbols::Frame& frame) {
  const bool has_line = frame.line != 0 && !frame.file.empty();
  const std::span<const symbols::SourceLine> source =
      has_line ? symbolizer_.source_around(frame.file, frame.line) : std::span<const symbols::SourceLine>();
  const auto offset = static_cast<int64_t>(has_line ? 0 : frame.module_offset);
  Id& id = sites_[{frame.function, frame.file, frame.line, frame.module, offset}];
  if (id == 0) {
    std::optional<std::string> text;
    for (const symbols::SourceLine& line : source) {
      tables_.source_lines.add(frame.file, line.number, line.text);
      if (line.number == frame.line) text = trimmed(line.text);
    }
    id = tables_.sites.append(unless_empty(frame.function), unless_empty(frame.file), unless_zero(frame.line),
                              unless_empty(frame.module), only_if(!has_line, offset), text);
  }
  // An installed script has no extension, and a compiler's input always has one.
  const bool is_python =
      frame.file.ends_with(".py") || base_name(frame.file).find('.') == std::string_view::npos;
  return {.site = id, .variable = name(symbols::allocated_variable(source, frame.line, is_python))};
}

Place Places::place(std::span<const symbols::Frame> frames) {
  if (frames.empty()) return {};
  const std::optional<size_t> user = symbols::user_frame(frames);
  Place place = user ? site(frames[*user]) : Place();
  place.stack = tables_.stacks.append(unless_zero(place.site));
  for (size_t depth = 0; depth < frames.size(); ++depth) {
    const symbols::Frame& frame = frames[depth];
    tables_.frames.add(place.stack, depth, unless_empty(frame.function), unless_empty(frame.file),
                       unless_zero(frame.line), unless_empty(frame.module), unless_zero(frame.module_offset),
                       frame.inlined, symbols::is_user_code(frame));
  }
  return place;
}

}  // namespace uvmprof::analysis
