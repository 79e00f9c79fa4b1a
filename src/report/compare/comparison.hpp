// The output of diff and check.
#pragma once

#include <cstddef>
#include <cstdio>

#include "base/comparison.hpp"
#include "report/terminal.hpp"

namespace uvmprof::report {

// Shows the total, and the first `top` rows of each other scope.
void print_comparison(const Comparison& comparison, size_t top, const Terminal& terminal);
void write_comparison_html(const Comparison& comparison, size_t top, std::FILE* stream);
// Holds every row and metric.
void write_comparison_json(const Comparison& comparison, std::FILE* stream);

void print_check(const CheckResult& result, const Terminal& terminal);
void write_check_json(const CheckResult& result, std::FILE* stream);

}  // namespace uvmprof::report
