#pragma once

#include <string>

#include "store/database.hpp"

namespace uvmprof::import {

// Opens an Nsight Systems export or an nvprof file, unchanged, behind the views of sql/events.sql.
// Anything else is refused with the way to get a file that can be read.
store::Database open_trace(const std::string& path);

}  // namespace uvmprof::import
