#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace uvmprof::run {

// Rations the profile's rows for single events, to keep one run within --max-size and its share of the disk.
class RowAllowance {
 public:
  RowAllowance(std::string profile_path, std::optional<int64_t> most_bytes);

  // Grants more rows; 0 once there is no room. Throws Error if even the totals would fill the disk.
  int64_t operator()();

 private:
  uint64_t file_bytes() const;

  std::string path_;
  int64_t most_rows_;
  uint64_t earlier_runs_bytes_ = file_bytes();
  int64_t granted_ = 0;
  bool is_used_up_ = false;
};

}  // namespace uvmprof::run
