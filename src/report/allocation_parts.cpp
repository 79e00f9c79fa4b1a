#include "report/allocation_parts.hpp"

#include "base/error.hpp"
#include "base/readable.hpp"
#include "profile/lookups.hpp"
#include "profile/part_sums.hpp"
#include "report/breakdown.hpp"
#include "report/progress.hpp"
#include "report/totals.hpp"

namespace uvmprof::report {
namespace {

// One table about the parts of one allocation.
class PartsReport {
 public:
  PartsReport(const store::Database& database, AllocationId id) : catalog(database) {
    const std::optional<PagingTotals> own = allocation_totals(database, id);
    allocation = catalog.allocation(own ? own->allocation_id : id);
    if (!own && allocation.kind != record::MemoryKind::managed) {
      throw Error(id ? fmt::format("there is no managed allocation with id {}", id)
                     : "the profile has no managed allocation",
                  "`uvmprof report FILE --by allocation` lists them.");
    }
    if (catalog.process(allocation.process_id).omitted_rows > 0) {
      throw Error("this breakdown needs every event, and the size cap left some out",
                  "Record again with a larger cap.");
    }
    page_bytes = catalog.process(allocation.process_id).page_bytes;
    totals_ = own ? *own : process_totals(database, allocation.process_id);
  }

  void feed(auto& sums) const {
    const Progress progress("Reading events");
    profile::add_allocation(catalog.database(), allocation.id, sums);
  }

  Cell gpu_faults(int64_t count) const { return figure(count, totals_.gpu_faults); }
  Cell cpu_faults(int64_t count) const { return figure(count, totals_.cpu_faults); }
  Cell moved(int64_t bytes) const { return figure(bytes, totals_.migrated_bytes); }

  void print(std::initializer_list<const char*> names, const std::vector<Row>& rows, const Terminal& terminal,
             Format format) {
    if (format == Format::table) terminal.line(title(), Style::bold);
    std::vector<Column> columns;
    for (const char* name : names) columns.push_back(readable_column(name));
    TableWriter table(terminal, format, columns);
    for (const Row& row : rows) table.add(row);
    if (table.finish()) print_unrecorded_legend(terminal);
    if (format == Format::table) print_incomplete_note(catalog.database(), terminal);
  }

  profile::Catalog catalog;
  profile::Allocation allocation;
  int64_t page_bytes = 0;

 private:
  // A zero shows only where the recording can prove it.
  Cell figure(int64_t amount, std::optional<int64_t> total) const {
    return amount > 0 || totals_.complete || total == 0 ? Cell(amount) : Cell();
  }

  std::string title() {
    const profile::Site& site = catalog.site(allocation.site_id);
    return fmt::format(
        "{}, {}{}", allocation.name.empty() ? fmt::format("allocation {}", allocation.id) : allocation.name,
        bytes_text(allocation.bytes),
        site.file.empty() ? "" : fmt::format(", from {}:{}", base_name(site.file), site.line));
  }

  PagingTotals totals_;
};

}  // namespace

void print_by_offset(const store::Database& database, AllocationId id, const Terminal& terminal,
                     Format format) {
  PartsReport report(database, id);
  profile::OffsetSums sums(report.allocation, report.page_bytes);
  report.feed(sums);
  std::vector<Row> rows;
  for (const profile::PartSum& slice : sums.slices()) {
    const int64_t offset = std::ssize(rows) * sums.slice_bytes();
    rows.push_back({offset, std::min(sums.slice_bytes(), report.allocation.bytes - offset),
                    report.gpu_faults(slice.gpu_faults), report.cpu_faults(slice.cpu_faults),
                    report.moved(slice.to_device_bytes), report.moved(slice.to_host_bytes)});
  }
  report.print({"offset", "bytes", "gpu_faults", "cpu_faults", "to_device_bytes", "to_host_bytes"}, rows,
               terminal, format);
}

void print_by_argument(const store::Database& database, AllocationId id, int64_t most_rows,
                       const Terminal& terminal, Format format) {
  using profile::ArgumentMatch;
  PartsReport report(database, id);
  profile::ArgumentSums sums(report.allocation, report.page_bytes, [&](ArgumentSetId set_id) {
    return std::span(report.catalog.arguments(set_id));
  });
  report.feed(sums);

  std::vector<std::pair<profile::ArgumentKey, profile::PartSum>> ranked;
  for (const auto& [key, sum] : sums.rows()) {
    if (key.match == ArgumentMatch::nearest || sum.to_device_bytes + sum.gpu_faults > 0)
      ranked.emplace_back(key, sum);
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& row) {
    return std::pair(row.second.to_device_bytes, row.second.gpu_faults);
  });
  std::vector<Row> rows;
  for (const auto& [key, sum] : std::span(ranked).first(std::min<size_t>(ranked.size(), most_rows))) {
    const auto own = [known = key.match == ArgumentMatch::nearest](int64_t value) {
      return known ? Cell(value) : Cell();
    };
    const std::optional<std::string> kernel = profile::name_of(database, key.kernel_id);
    rows.push_back({kernel ? Cell(*kernel) : Cell(), own(key.parameter), own(key.parameter_offset),
                    own(key.offset), word(key.match), report.gpu_faults(sum.gpu_faults),
                    report.moved(sum.to_device_bytes)});
  }
  report.print(
      {"kernel", "parameter", "parameter_offset", "offset", "attribution", "gpu_faults", "to_device_bytes"},
      rows, terminal, format);
  if (format == Format::table) print_cut_note(most_rows, std::ssize(ranked), terminal);
}

}  // namespace uvmprof::report
