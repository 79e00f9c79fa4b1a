#pragma once

#include "analysis/findings/subject.hpp"

namespace uvmprof::analysis::findings {

// The findings that are worth a person's time, the costliest first.
std::vector<Finding> ranked_findings(const Context& context);

}  // namespace uvmprof::analysis::findings
