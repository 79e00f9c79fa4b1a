#include "report/allocation_parts.hpp"

#include <span>

#include "base/error.hpp"
#include "base/readable.hpp"
#include "profile/parts.hpp"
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
    totals_ = own ? *own : process_totals(database, allocation.process_id);
  }

  std::vector<profile::PartRow> read(auto parts_of) {
    const Progress progress("Reading events");
    return parts_of(catalog, allocation.id);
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
  std::vector<Row> rows;
  for (const profile::PartRow& slice : report.read(profile::slices_of)) {
    rows.push_back({slice.offset, slice.bytes, report.gpu_faults(slice.gpu_faults),
                    report.cpu_faults(slice.cpu_faults), report.moved(slice.to_device_bytes),
                    report.moved(slice.to_host_bytes)});
  }
  report.print({"offset", "bytes", "gpu_faults", "cpu_faults", "to_device_bytes", "to_host_bytes"}, rows,
               terminal, format);
}

void print_by_argument(const store::Database& database, AllocationId id, int64_t most_rows,
                       const Terminal& terminal, Format format) {
  PartsReport report(database, id);
  std::vector<profile::PartRow> ranked = report.read(profile::arguments_of);
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& part) { return std::pair(part.to_device_bytes, part.gpu_faults); });
  std::vector<Row> rows;
  for (const profile::PartRow& part : std::span(ranked).first(std::min<size_t>(ranked.size(), most_rows))) {
    const profile::ArgumentMatch match = part.attribution.value_or(profile::ArgumentMatch::none);
    const auto own = [&](int64_t value) {
      return match == profile::ArgumentMatch::nearest ? Cell(value) : Cell();
    };
    rows.push_back({part.kernel_id ? Cell(report.catalog.name(part.kernel_id)) : Cell(), own(part.parameter),
                    own(part.parameter_offset), own(part.offset), word(match),
                    report.gpu_faults(part.gpu_faults), report.moved(part.to_device_bytes)});
  }
  report.print(
      {"kernel", "parameter", "parameter_offset", "offset", "attribution", "gpu_faults", "to_device_bytes"},
      rows, terminal, format);
  if (format == Format::table) print_cut_note(most_rows, std::ssize(ranked), terminal);
}

}  // namespace uvmprof::report
