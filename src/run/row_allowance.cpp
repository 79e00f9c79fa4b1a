#include "run/row_allowance.hpp"

#include <sys/stat.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "run/notice.hpp"

namespace uvmprof::run {
namespace {

constexpr int64_t kBytesPerEventRow = 48;
constexpr int64_t kRowsBetweenLooks = 1 << 16;
constexpr uint64_t kMostSharesWithTotals = 3;

}  // namespace

RowAllowance::RowAllowance(std::string profile_path, std::optional<int64_t> most_bytes)
    : path_(std::move(profile_path)), most_rows_(most_bytes.value_or(INT64_MAX) / kBytesPerEventRow) {}

uint64_t RowAllowance::file_bytes() const {
  struct stat file {};
  return stat(path_.c_str(), &file) == 0 ? file.st_size : 0;
}

int64_t RowAllowance::operator()() {
  const uint64_t on_disk = file_bytes();
  const uint64_t share = fair_share_of_disk(path_, on_disk);
  if (on_disk / kMostSharesWithTotals > share)
    throw Error("even the totals would fill the profile's disk", "Choose a disk with more room.");
  if (is_used_up_) return 0;
  // SQLite holds the latest rows in memory.
  const uint64_t used = std::max(on_disk, earlier_runs_bytes_ + granted_ * kBytesPerEventRow);
  const auto fitting = static_cast<int64_t>(std::max(share, used) - used) / kBytesPerEventRow;
  if (fitting == 0)
    notice("the profile's disk is filling up, so from here on the profile keeps totals but no single events");
  const int64_t rows = std::min({fitting, most_rows_ - granted_, kRowsBetweenLooks});
  granted_ += rows;
  is_used_up_ = rows == 0;
  return rows;
}

}  // namespace uvmprof::run
