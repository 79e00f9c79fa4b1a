// Paging inside one allocation, as rows. Those of an allocation with very many transfers are stored.
#pragma once

#include "profile/model.hpp"
#include "profile/part_sums.hpp"

namespace uvmprof::profile {

// In the order of their offsets.
std::vector<PartRow> slices_of(Catalog& catalog, AllocationId id);
std::vector<PartRow> arguments_of(Catalog& catalog, AllocationId id);

// Replaces the stored rows.
void write_parts(store::Database& database, const Model& model);

}  // namespace uvmprof::profile
