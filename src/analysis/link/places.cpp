#include "analysis/link/places.hpp"

#include "base/readable.hpp"
#include "base/text.hpp"

namespace uvmprof::analysis {

PlaceTable::PlaceTable(const store::Database& database, profile::Tables& tables,
                       symbols::Symbolizer& symbolizer)
    : tables_(tables), symbolizer_(symbolizer) {
  for (const profile::NameRow& row : store::whole_table<profile::NameRow>(database))
    (row.symbol ? symbols_[*row.symbol] : names_[row.name]) = row.id;
  for (const profile::SiteRow& row : store::whole_table<profile::SiteRow>(database))
    sites_[key_of(row)] = row.id;
}

NameId PlaceTable::name(const std::string& text) {
  if (text.empty()) return {};
  NameId& id = names_[text];
  if (!id) id = tables_.names.append({.name = text});
  return id;
}

NameId PlaceTable::symbol(const std::string& mangled) {
  if (mangled.empty()) return {};
  NameId& id = symbols_[mangled];
  if (!id) id = tables_.names.append({.name = symbols::demangle(mangled), .symbol = mangled});
  return id;
}

Place PlaceTable::site(const symbols::Frame& frame) {
  const bool has_line = frame.line != 0 && !frame.file.empty();
  const std::span<const symbols::SourceLine> source =
      has_line ? symbolizer_.source_around(frame.file, frame.line) : std::span<const symbols::SourceLine>();
  profile::SiteRow row{.function = unless_empty(frame.function),
                       .file = unless_empty(frame.file),
                       .line = unless_zero(frame.line),
                       .module = unless_empty(frame.module),
                       .module_offset = only_if(!has_line, frame.module_offset)};
  SiteId& id = sites_[key_of(row)];
  if (!id) {
    for (const symbols::SourceLine& line : source) {
      tables_.source_lines.add({.file = frame.file, .line = line.number, .text = line.text});
      if (line.number == frame.line) row.source_text = trimmed(line.text);
    }
    id = tables_.sites.append(row);
  }
  // An installed script has no extension, and a compiler's input always has one.
  const bool is_python =
      frame.file.ends_with(".py") || base_name(frame.file).find('.') == std::string_view::npos;
  return {.site = id, .variable = name(symbols::allocated_variable(source, frame.line, is_python))};
}

Place PlaceTable::place(std::span<const symbols::Frame> frames) {
  if (frames.empty()) return {};
  const std::optional<size_t> user = symbols::user_frame(frames);
  Place place = user ? site(frames[*user]) : Place();
  place.stack = tables_.stacks.append({.site_id = place.site});
  for (size_t depth = 0; depth < frames.size(); ++depth) {
    const symbols::Frame& frame = frames[depth];
    tables_.frames.add({.stack_id = place.stack,
                        .depth = depth,
                        .function = unless_empty(frame.function),
                        .file = unless_empty(frame.file),
                        .line = unless_zero(frame.line),
                        .module = unless_empty(frame.module),
                        .module_offset = unless_zero(frame.module_offset),
                        .inlined = frame.inlined,
                        .is_user_code = symbols::is_user_code(frame)});
  }
  return place;
}

}  // namespace uvmprof::analysis
