#include "profile/parts.hpp"

#include "store/bulk_writer.hpp"

namespace uvmprof::profile {
namespace {

// With fewer transfers than this, summing when asked is quick.
constexpr size_t kLeastTransfersToStore = 20'000;
// Transfers to read event by event, and sets of arguments. More would delay a run for a report few ask for.
constexpr size_t kMostLookups = 20'000;

// Reads events only for the transfers that straddle parts.
template <typename Sums>
class Summer {
 public:
  Summer(Catalog& catalog, AllocationId id) : database_(catalog.database()), sums_(catalog, id) {}

  void add(const StoredTransfer& transfer) {
    if (!sums_.add_whole(transfer)) straddling_.push_back(transfer.id);
  }

  bool is_quick() const { return straddling_.size() + sums_.lookups() <= kMostLookups; }

  std::vector<PartRow> finish() {
    const Transfers transfers = transfers_with_ids(database_, straddling_);
    for_each_fault(database_, transfers, [&](size_t position, const StoredFault& fault) {
      sums_.add_fault(transfers[position], fault.address);
    });
    for_each_migration(database_, transfers, [&](size_t position, const StoredMigration& migration) {
      sums_.add_migration(transfers[position], migration.address, migration.bytes);
    });
    return sums_.rows();
  }

 private:
  const store::Database& database_;
  Sums sums_;
  std::vector<TransferId> straddling_;
};

template <typename Sums>
std::vector<PartRow> stored_or_summed(Catalog& catalog, AllocationId id, bool by_argument) {
  constexpr const char* kSql =
      "SELECT * FROM _parts WHERE allocation_id = ? AND (attribution IS NOT NULL) = ?";
  std::vector<PartRow> rows;
  for (PartRow& row : store::rows<PartRow>(catalog.database(), kSql, id, int64_t{by_argument}))
    rows.push_back(clamp_numbers(row));
  if (!rows.empty()) return rows;
  Summer<Sums> summer(catalog, id);
  scan_transfers_of(catalog.database(), id, [&](const StoredTransfer& transfer) {
    summer.add(transfer);
    return true;
  });
  return summer.finish();
}

// Only what the sums look at.
StoredTransfer as_stored(const Model& model, const Transfer& transfer) {
  const TransferShapeRow& shape = model.shape_of(transfer);
  return {.id = transfer.id,
          .initiator = shape.initiator,
          .direction = shape.direction,
          .kernel_id = shape.kernel_id ? shape.kernel_id : model.shape_of(transfer.launch_id).name_id,
          .argument_set_id = model.launches.find(transfer.launch_id).argument_set_id,
          .low_address = clamped(transfer.low_address),
          .high_address = clamped(transfer.high_address),
          .faults = transfer.faults,
          .bytes = clamped(transfer.bytes)};
}

using BothSummers = std::pair<Summer<OffsetSums>, Summer<ArgumentSums>>;

std::map<AllocationId, BothSummers> summers_for_the_busiest(Catalog& catalog, const Model& model) {
  std::map<AllocationId, BothSummers> summers;
  std::vector<uint32_t> counts(model.buffers.size());
  for (const Transfer& transfer : model.transfers) {
    const AllocationId id = transfer.allocation_id;
    if (const auto row = model.buffers.position(id); row && ++counts[*row] == kLeastTransfersToStore)
      summers.emplace(id, BothSummers{{catalog, id}, {catalog, id}});
  }
  return summers;
}

}  // namespace

std::vector<PartRow> slices_of(Catalog& catalog, AllocationId id) {
  return stored_or_summed<OffsetSums>(catalog, id, false);
}

std::vector<PartRow> arguments_of(Catalog& catalog, AllocationId id) {
  return stored_or_summed<ArgumentSums>(catalog, id, true);
}

void write_parts(store::Database& database, const Model& model) {
  Catalog catalog(database);
  std::map<AllocationId, BothSummers> summers = summers_for_the_busiest(catalog, model);
  const auto for_both_while_quick = [](BothSummers& both, const auto& use) {
    if (both.first.is_quick()) use(both.first);
    if (both.second.is_quick()) use(both.second);
  };
  for (const Transfer& transfer : model.transfers) {
    const auto found = summers.find(transfer.allocation_id);
    if (found == summers.end() || model.shape_of(transfer).allocation_link == Link::sampled) continue;
    const StoredTransfer stored = as_stored(model, transfer);
    for_both_while_quick(found->second, [&](auto& summer) { summer.add(stored); });
  }
  std::vector<PartRow> rows;
  for (auto& [id, both] : summers)
    for_both_while_quick(both,
                         [&](auto& summer) { std::ranges::copy(summer.finish(), back_inserter(rows)); });

  store::clear_table<PartRow>(database);
  store::BulkWriter writer(database);
  store::BulkWriter::Table<PartRow> table(writer);
  for (const PartRow& row : rows) table.add(row);
  writer.finish();
}

}  // namespace uvmprof::profile
