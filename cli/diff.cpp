#include "analysis/compare/diff.hpp"

#include "analysis/compare/baseline.hpp"
#include "base/error.hpp"
#include "command.hpp"
#include "report/compare/comparison.hpp"
#include "report/output.hpp"

namespace uvmprof::cli {
namespace {

namespace compare = analysis::compare;

constexpr int64_t kRowsInTerminal = 5;
constexpr int64_t kRowsInHtml = 200;

int diff(const Arguments& arguments) {
  if (arguments.has("html") && arguments.has("format")) {
    throw Error("both --html and --format are given", "Give one.", kUsageError);
  }
  const std::string format = arguments.has("html") ? "html" : arguments.text("format").value_or("table");
  const size_t top = arguments.integer("top", 1).value_or(format == "html" ? kRowsInHtml : kRowsInTerminal);

  std::vector<compare::Figures> profiles;
  for (const std::string& path : arguments.operands) {
    profiles.push_back(compare::load_figures(path));
    if (arguments.has("in-windows")) profiles.back().trust.accept_windows();
  }
  const Comparison comparison = compare::compare_profiles(std::move(profiles));

  const auto write_html = [&](std::FILE* stream) { report::write_comparison_html(comparison, top, stream); };
  if (const std::optional<std::string> path = arguments.text("html")) {
    const std::string written =
        report::write_file(*path, arguments.has("force"), arguments.operands, write_html);
    report::Terminal(stderr).line("Wrote " + written);
  } else if (format == "html") {
    write_html(stdout);
  } else if (format == "json") {
    report::write_comparison_json(comparison, stdout);
  } else {
    report::print_comparison(comparison, top, report::Terminal(stdout));
  }
  return 0;
}

const Registration diff_registration({
    .name = "diff",
    .summary = "Compare profiles from different GPUs, builds or settings",
    .usage = "FILE FILE... [OPTIONS]",
    .options = {{"format", "table|json|html", "How to print the comparison. The default is table."},
                {"html", "OUT", "Write it to this file as a web page."},
                {"force", "", "Replace that file if it exists."},
                {"in-windows", "",
                 "Take profiles that were recorded in windows as whole, and judge only the windows."},
                {"top", "N", "Show this many allocation sites, kernels and host lines: 5, or 200 in HTML."}},
    .least_operands = 2,
    .most_operands = kMostComparedProfiles,
    .details =
        "Each file is compared with the first, by site and name rather than by address or line number. A\n"
        "change is marked real or within noise; `uvmprof run --repeat 10` measures that noise. A file may\n"
        "also be a text baseline. To fail a build on a change, use `uvmprof check`.",
    .examples = {"uvmprof diff before.db after.db", "uvmprof diff h100.db h200.db --html gpus.html",
                 "uvmprof diff a.db b.db c.db --format json"},
    .run = diff,
});

}  // namespace
}  // namespace uvmprof::cli
