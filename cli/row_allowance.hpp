#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace uvmprof::cli {

// Hands out the rows that one run's single events may have, within --max-size and the profile's share of its
// disk.
class RowAllowance {
 public:
  RowAllowance(std::string profile_path, std::optional<int64_t> most_bytes);

  // Some more; 0 when there is no room.
  int64_t operator()();

 private:
  uint64_t file_bytes() const;

  std::string path_;
  int64_t most_rows_;
  uint64_t earlier_runs_bytes_ = file_bytes();
  int64_t granted_ = 0;
};

}  // namespace uvmprof::cli
