// Figures as a small text file that can be committed, read in a review and edited by hand.
#pragma once

#include <string>
#include <string_view>

#include "analysis/compare/figures.hpp"

namespace uvmprof::analysis::compare {

std::string baseline_text(const Figures& figures);

// `file` is for messages, and becomes the label.
Figures parse_baseline(std::string_view text, std::string_view file);

// Whether the file is an SQLite database rather than text.
bool is_database(const std::string& path);

// From a profile or a text baseline.
Figures load_figures(const std::string& path);

}  // namespace uvmprof::analysis::compare
