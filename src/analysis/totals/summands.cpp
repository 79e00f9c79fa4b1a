// Only the groupings by allocation and by launch take each row. For the others, rows that agree on every
// other key are summed first, which leaves few.
#include "analysis/totals/summands.hpp"

#include <algorithm>

#include "analysis/totals/parts.hpp"

namespace uvmprof::analysis::totals {
namespace {

constexpr size_t kMostAlike = 1 << 12;

struct Summand {
  int64_t process = 0;
  std::array<Owner, kNothing + 1> owners{};
  Total total;
};

class SummandReader {
 public:
  SummandReader(const store::Statement& row, Processes& processes)
      : row_(row), processes_(processes), name_column_(find_column(row, "name_id")), values_(row.columns()) {
    for (size_t index = 0; index < kDimensions.size(); ++index) {
      id_columns_[index] = find_column(row, kDimensions[index].id);
      link_columns_[index] = find_column(row, kDimensions[index].link);
    }
    for (size_t index = 0; index < kMeasures.size(); ++index) {
      if (const int column = find_column(row, kMeasures[index].name); column >= 0)
        measure_columns_.emplace_back(index, column);
    }
    for (int column = 0; column < row.columns(); ++column) {
      if (std::ranges::count(link_columns_, column) == 0) number_columns_.push_back(column);
    }
  }

  bool has_keys(const Grouping& grouping) const {
    return id_columns_[grouping.first] >= 0 && id_columns_[grouping.second] >= 0;
  }

  void mark_measures(Rollup& rollup) const {
    for (const auto& [index, column] : measure_columns_) rollup.measured.set(index);
  }

  const Summand& read() {
    for (const int column : number_columns_) values_[column] = row_.integer(column);
    summand_.process = values_[0];
    for (size_t index = 0; index < kHalf; ++index) {
      if (id_columns_[index] >= 0) summand_.owners[index] = owner(index);
    }
    if (id_columns_[kHalf] >= 0)
      summand_.owners[kHalf] = values_[id_columns_[kHalf]] < processes_[values_[0]].middle_kernel_ns ? 1 : 2;
    for (const auto& [index, column] : measure_columns_) summand_.total.sums[index] = values_[column];
    if (name_column_ >= 0)
      summand_.total.name_id = values_[name_column_] != 0 ? values_[name_column_] : kSeveralNames;
    return summand_;
  }

  // Of the row last read, by column.
  std::span<const int64_t> values() const { return values_; }

 private:
  Owner owner(size_t dimension) const {
    if (const int64_t id = values_[id_columns_[dimension]]; id > 0) return id;
    const std::string_view link = link_columns_[dimension] < 0 ? "" : row_.view(link_columns_[dimension]);
    if (link.empty()) return kNone;
    const auto* word = std::ranges::find(kAttributions, link);
    return word == kAttributions.end() ? kUnknown : kAttributions.begin() - word;
  }

  const store::Statement& row_;
  Processes& processes_;
  std::array<int, kNothing + 1> id_columns_{};
  std::array<int, kNothing> link_columns_{};
  int name_column_;
  std::vector<std::pair<size_t, int>> measure_columns_;
  std::vector<int> number_columns_;
  std::vector<int64_t> values_;
  Summand summand_;
};

void add_to(std::span<Rollup* const> rollups, const Summand& summand) {
  const int64_t name_id = summand.total.name_id;
  for (Rollup* rollup : rollups) {
    const Grouping& grouping = rollup->grouping;
    Total& total =
        rollup->totals[{summand.process, summand.owners[grouping.first], summand.owners[grouping.second]}];
    total.add(summand.total.sums);
    if (name_id != 0)
      total.name_id = total.name_id == 0 || total.name_id == name_id ? name_id : kSeveralNames;
  }
}

auto coarse_key(const Summand& summand) {
  const auto& owners = summand.owners;
  return key_of(summand.process, summand.total.name_id, owners[kSite], owners[kKernel], owners[kStream],
                owners[kDevice], owners[kHostLine], owners[kRange], owners[kHalf]);
}

}  // namespace

void add_summands(const store::Database& database, const std::string& view, Processes& processes,
                  std::span<Rollup> rollups) {
  store::Statement row = database.prepare("SELECT * FROM " + view);
  SummandReader reader(row, processes);
  std::vector<Rollup*> fine;
  std::vector<Rollup*> coarse;
  for (Rollup& rollup : rollups) {
    if (!reader.has_keys(rollup.grouping)) continue;
    (rollup.grouping.uses(kAllocation) || rollup.grouping.uses(kLaunch) ? fine : coarse).push_back(&rollup);
    reader.mark_measures(rollup);
  }

  FlatMap<decltype(coarse_key({})), Summand> alike;
  const auto add_alike = [&] {
    for (const auto& [key, summand] : alike) add_to(coarse, summand);
    alike.clear();
  };
  Parts parts(database, row);
  while (row.step()) {
    const Summand& summand = reader.read();
    parts.add(reader.values());
    add_to(fine, summand);
    const auto empty = [&] { return Summand{summand.process, summand.owners, {{}, summand.total.name_id}}; };
    alike.obtain(coarse_key(summand), empty).total.add(summand.total.sums);
    if (alike.size() == kMostAlike) add_alike();
  }
  add_alike();
  parts.write();
}

}  // namespace uvmprof::analysis::totals
