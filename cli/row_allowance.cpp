#include "row_allowance.hpp"

#include <sys/stat.h>

#include "base/files.hpp"
#include "run/notice.hpp"

namespace uvmprof::cli {
namespace {

constexpr int64_t kBytesPerEventRow = 48;
constexpr int64_t kRowsBetweenLooks = 1 << 16;

}  // namespace

RowAllowance::RowAllowance(std::string profile_path, std::optional<int64_t> most_bytes)
    : path_(std::move(profile_path)), most_rows_(most_bytes.value_or(INT64_MAX) / kBytesPerEventRow) {}

uint64_t RowAllowance::file_bytes() const {
  struct stat file {};
  return stat(path_.c_str(), &file) == 0 ? file.st_size : 0;
}

int64_t RowAllowance::operator()() {
  const uint64_t on_disk = file_bytes();
  // SQLite holds the latest rows in memory.
  const uint64_t used = std::max(on_disk, earlier_runs_bytes_ + granted_ * kBytesPerEventRow);
  const auto fitting =
      static_cast<int64_t>(std::max(fair_share_of_disk(path_, on_disk), used) - used) / kBytesPerEventRow;
  if (fitting == 0)
    run::notice(
        "the profile's disk is filling up, so from here on the profile keeps totals but no single events");
  const int64_t rows = std::min({fitting, most_rows_ - granted_, kRowsBetweenLooks});
  granted_ += rows;
  return rows;
}

}  // namespace uvmprof::cli
