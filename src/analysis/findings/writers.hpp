#pragma once

#include "analysis/findings/traffic.hpp"

namespace uvmprof::analysis::findings {

// Whether the calls show that nothing launched in the period can have written to the buffer. Faults cannot
// show that: a write raises none on a page that another launch has already brought over.
bool is_only_read_by_gpus(store::Catalog& catalog, const Buffer& buffer, Range period);

}  // namespace uvmprof::analysis::findings
