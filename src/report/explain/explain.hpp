// The evidence and the history of one fault, allocation or launch, in plain words.
#pragma once

#include <cstdio>

#include "profile/vocabulary.hpp"
#include "store/database.hpp"

namespace uvmprof::report {

// Each throws Error if there is no such id.
void explain_fault(const store::Database& database, FaultId id, std::FILE* stream);
void explain_allocation(const store::Database& database, AllocationId id, std::FILE* stream);
void explain_launch(const store::Database& database, LaunchId id, std::FILE* stream);

}  // namespace uvmprof::report
