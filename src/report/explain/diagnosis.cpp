#include "report/explain/diagnosis.hpp"

#include <algorithm>
#include <utility>

#include "base/readable.hpp"
#include "report/files.hpp"
#include "report/terminal.hpp"
#include "store/named_row.hpp"
#include "store/phrases.hpp"
#include "store/trust.hpp"

namespace uvmprof::report {
namespace {

using store::for_each_row;
using store::NamedRow;

constexpr int64_t kMostInSummary = 3;
constexpr int64_t kMostAtLength = 20;

// Code is never wrapped, so that it can be pasted.
void print_code(const Terminal& terminal, std::string_view code) {
  for (const std::string& line : wrapped(code, Terminal::kUnlimited)) {
    terminal.line("    " + line,
                  line.starts_with("//") || line.starts_with('#') ? Style::plain : Style::code);
  }
}

void print_entry(const Terminal& terminal, const std::string& title, Style style, std::string_view message) {
  const size_t headline_end = std::min(message.find('\n'), message.size());
  terminal.line(title, style);
  terminal.paragraph(message.substr(0, headline_end), Style::bold, "  ");
  if (headline_end < message.size()) terminal.paragraph(message.substr(headline_end + 1), Style::plain, "  ");
}

std::string in_process(store::Catalog& catalog, int64_t process_id) {
  const store::Process& process = catalog.process(process_id);
  const bool has_runs = catalog.database().integer("SELECT count(*) FROM runs") > 1;
  if (process.alone && !has_runs) return {};
  return " in " + process_text(process) + (has_runs ? fmt::format(" of run {}", process.run_id) : "");
}

int64_t count_entries(const store::Database& database, std::string_view view) {
  return database
      .integer(fmt::format("SELECT count(*) FROM {}", view == "findings" ? "distinct_findings" : view))
      .value_or(0);
}

void print_rest(const store::Database& database, const Terminal& terminal, std::string_view view,
                int64_t shown) {
  const int64_t rest = count_entries(database, view) - shown;
  if (rest <= 0) return;
  terminal.line();
  terminal.paragraph(fmt::format("{} more in the view {}{}.", count_text(rest), view,
                                 shown < kMostAtLength ? "; `uvmprof explain FILE` shows more" : ""),
                     Style::dim);
}

void print_failures(const store::Database& database, const Terminal& terminal, int64_t most,
                    bool opens_output) {
  store::Catalog catalog(database);
  for_each_row(
      database.query("SELECT * FROM crashes ORDER BY time_ns LIMIT ?", most), [&](const NamedRow& row) {
        if (!std::exchange(opens_output, false)) terminal.line();
        print_entry(
            terminal,
            fmt::format("Crash{}: {}", in_process(catalog, row.integer("process_id")), row.text("verdict")),
            Style::bad, row.text("message"));
        terminal.paragraph(row.text("fix"), Style::plain, "  Try: ");
        if (row.text("sanitizer_command").empty()) return;
        terminal.paragraph("To find the line inside the kernel, build with -lineinfo and run:", Style::plain,
                           "  ");
        print_code(terminal, row.text("sanitizer_command"));
      });
  print_rest(database, terminal, "crashes", most);

  for_each_row(database.query("SELECT * FROM warnings ORDER BY id LIMIT ?", most), [&](const NamedRow& row) {
    const int64_t repeats = row.integer("repeats");
    terminal.line();
    print_entry(terminal,
                fmt::format("Warning{}: {}{}", in_process(catalog, row.integer("process_id")),
                            row.text("kind"), repeats > 1 ? ", " + counted(repeats, "time") : ""),
                Style::warning, row.text("message"));
    terminal.paragraph(row.text("fix"), Style::plain, "  Try: ");
  });
  print_rest(database, terminal, "warnings", most);
}

std::string finding_title(const NamedRow& row) {
  const int64_t cost_ns = row.integer("cost_ns");
  const int64_t runs = row.integer("runs");
  return fmt::format("Finding {}: {}{}{}", row.integer("id"), row.text("kind"),
                     cost_ns > 0 ? ", cost " + duration_text(cost_ns) : "",
                     runs > 1 ? ", in the worst of " + counted(runs, "run") : "");
}

void print_ranked(const store::Database& database, const Terminal& terminal, int64_t most,
                  bool with_queries) {
  int64_t shown = 0;
  for_each_row(database.query(report_file("explain/findings.sql"), most), [&](const NamedRow& row) {
    ++shown;
    terminal.line();
    print_entry(terminal, finding_title(row), Style::warning, row.text("message"));
    print_code(terminal, row.text("fix"));
    if (!with_queries) return;
    terminal.line("  To see the events:");
    print_code(terminal, fmt::format("uvmprof sql FILE \"{}\"", row.text("query")));
  });
  print_rest(database, terminal, "findings", shown);
}

void print_blind_spots(const store::Database& database, const Terminal& terminal) {
  const store::Trust trust(database);
  for (const store::Doubt& doubt : trust.grouped()) {
    if (doubt.effect > store::Effect::crash && doubt.effect != store::Effect::links) continue;
    terminal.line();
    terminal.paragraph(doubt.with_remedy(),
                       doubt.effect == store::Effect::links ? Style::dim : Style::warning);
  }
  for_each_row(database.query(report_file("explain/blind_spots.sql")), [&](const NamedRow& row) {
    const auto note = [&](const std::string& text) {
      terminal.line();
      terminal.paragraph(text, Style::dim);
    };
    if (row.integer("no_migrations") != 0) {
      note(
          "Migrations were not recorded, so most slow patterns could not be looked for. Record with "
          "`--detail full`.");
    } else if (row.integer("no_faults") != 0) {
      note("GPU faults were not recorded, so costs count only the copying, and first touches are not seen.");
    } else if (const store::Doubt* doubt = trust.against_paging()) {
      note("Events may be missing, so costs are lower bounds and a finding may be missed. " +
           doubt->sentence());
    }
    if (row.integer("is_imported") != 0) note("An imported trace holds no evidence of crashes.");
  });
}

}  // namespace

void print_crashes(const store::Database& database, std::FILE* stream) {
  print_failures(database, Terminal(stream), kMostInSummary, true);
}

void print_findings(const store::Database& database, std::FILE* stream, int64_t most) {
  print_ranked(database, Terminal(stream), most, false);
}

void print_diagnosis(const store::Database& database, std::FILE* stream) {
  const Terminal terminal(stream);
  const auto found = [&](std::string_view noun, std::string_view suffix) {
    const int64_t count = count_entries(database, fmt::format("{}{}", noun, suffix));
    return count == 0 ? fmt::format("no {}", noun) : counted(count, noun, suffix);
  };
  terminal.paragraph(fmt::format("This profile shows {}, {} and {}.", found("crash", "es"),
                                 found("warning", "s"), found("finding", "s")),
                     Style::bold);
  print_failures(database, terminal, kMostAtLength, false);
  print_ranked(database, terminal, kMostAtLength, true);
  print_blind_spots(database, terminal);
}

}  // namespace uvmprof::report
