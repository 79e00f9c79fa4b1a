// The same sums, filed under what their owners are called, since that is how two runs are matched. A figure
// is NULL only if it was not recorded at all: diff and check show lower bounds, and ask Trust what they
// prove.
#include "analysis/totals/totals.hpp"
#include "base/comparison.hpp"
#include "profile/catalog.hpp"
#include "profile/tables.hpp"

namespace uvmprof::analysis::totals {
namespace {

using profile::Grouping;
using record::EventKind;

struct Label {
  ProcessId process;
  Scope subject;
  std::string name, file, function, source_text;
  int64_t line = 0;
  int64_t size_mib = 0;

  auto operator<=>(const Label&) const = default;  // NOLINT(modernize-use-nullptr)
};

class Measures {
 public:
  explicit Measures(const store::Database& database) : catalog_(database) {}

  Sums& of(ProcessId process, Scope subject, NameId name = {}, SiteId site_id = {}, int64_t size_mib = 0) {
    const profile::Site& site = catalog_.site(site_id);
    return sums[{process, subject, catalog_.name(name), site.file.empty() ? site.module : site.file,
                 site.function, site.source_text, site.line, site.line == 0 ? size_mib : 0}];
  }

  std::map<Label, Sums> sums;

 private:
  profile::Catalog catalog_;
};

bool has_paging(const Sums& sums) {
  return sums.cpu_faults > 0 || sums.gpu_faults > 0 || sums.migrations > 0;
}

// One batch can serve several transfers, so each subject counts its batches in its own way.
Sums with_batches(Sums sums, int64_t batches) {
  sums.transfer_batches = batches;
  return sums;
}

std::map<Label, Sums> measure(const store::Database& database, const profile::Model& model,
                              const Rollups& rollups) {
  Measures measures(database);
  for (const auto& [key, total] : rollups[Grouping::process].totals) {
    if (!has_paging(total.sums) && total.sums.allocations == 0 && total.sums.kernels == 0) continue;
    Sums& sums = measures.of(total.owners.process, Scope::total) = with_batches(total.sums, 0);
    sums.pages = 0;
  }
  for (const profile::DeviceBrief& device : model.devices) {
    if (device.batches > 0) measures.of(device.process_id, Scope::total).transfer_batches += device.batches;
  }
  for (const auto& [key, total] : rollups.named_allocations) {
    const Owners& owners = total.owners;
    measures.of(owners.process, Scope::allocation, owners.name, SiteId(owners.site.id), owners.size_mib) +=
        total.sums;
  }
  for (const auto& [key, total] : rollups[Grouping::kernel].totals) {
    const profile::LaunchShapeRow& kernel = model.launch_shapes.find(LaunchShapeId(total.owners.kernel.id));
    if (!has_paging(total.sums) && (!kernel.id || kernel.kind != record::LaunchKind::kernel)) continue;
    // A prefetch shows at its host line, not as a kernel.
    const NameId name = kernel.kind == record::LaunchKind::prefetch ? NameId() : kernel.name_id;
    measures.of(total.owners.process, Scope::kernel, name) +=
        with_batches(total.sums, total.sums.launch_batches);
  }
  for (const auto& [key, total] : rollups[Grouping::host_line].totals) {
    const Owner line = total.owners.host_line;
    if (line.ownership != Ownership::none)
      measures.of(total.owners.process, Scope::host_line, {}, SiteId(line.id)) += with_batches(total.sums, 0);
  }
  for (const auto& [process, kernel, line, pages] : model.distinct_pages) {
    const Scope subject = kernel ? Scope::kernel : line ? Scope::host_line : Scope::total;
    if (pages > 0) measures.of(process, subject, kernel, line) += {.pages = pages};
  }
  return std::move(measures.sums);
}

profile::MeasureRow row_of(const Label& label, const Sums& sums, const profile::ProcessBrief& process) {
  const auto records = [&](EventKind kind) { return process.state_of(kind) != CoverageState::not_recorded; };
  const bool moves = records(EventKind::migration);
  const bool gpu = records(EventKind::gpu_fault);
  const bool each_page = gpu && process.source == record::Source::driver;
  // A sampled address names no allocation.
  const bool gpu_here = label.subject == Scope::allocation ? each_page : gpu;
  const bool pages = each_page && records(EventKind::cpu_fault);
  // Past the size cap batches have no rows to count.
  const bool batches = gpu_here && (label.subject != Scope::total || process.omitted_rows == 0);
  return {.process_id = label.process,
          .subject = word(label.subject),
          .name = unless_empty(label.name),
          .file = unless_empty(label.file),
          .function = unless_empty(label.function),
          .source_text = unless_empty(label.source_text),
          .line = unless_zero(label.line),
          .size_mib = unless_zero(label.size_mib),
          .migrated_bytes = only_if(moves, sums.migrated_bytes),
          .to_device_bytes = only_if(moves, sums.to_device_bytes),
          .to_host_bytes = only_if(moves, sums.to_host_bytes),
          .fault_moved_bytes = only_if(moves, sums.fault_moved_bytes),
          .migrations = only_if(moves, sums.migrations),
          .cpu_faults = only_if(records(EventKind::cpu_fault), sums.cpu_faults),
          .gpu_faults = only_if(each_page, sums.gpu_faults),
          .gpu_entries = only_if(gpu_here, sums.gpu_entries),
          .batches = only_if(batches, sums.transfer_batches),
          .pages = only_if(pages, sums.pages),
          .faulted_bytes =
              only_if(pages, static_cast<int64_t>(static_cast<uint64_t>(sums.pages) * process.page_bytes)),
          .paging_time = only_if(gpu || moves, sums.cost_ns),
          .fault_time = only_if(gpu_here, sums.service_ns),
          .copy_time = only_if(moves, sums.copy_ns),
          .kernel_time = only_if(records(EventKind::launch_time), sums.kernel_ns),
          .launches = only_if(records(EventKind::launch), sums.kernels),
          .allocations = only_if(records(EventKind::allocation), sums.allocations),
          .allocated_bytes = only_if(records(EventKind::allocation), sums.allocated_bytes)};
}

}  // namespace

void write_measures(store::Database& database, const profile::Model& model, const Rollups& rollups) {
  const std::map<Label, Sums> measures = measure(database, model, rollups);
  store::clear_table<profile::MeasureRow>(database);
  store::BulkWriter writer(database);
  store::BulkWriter::Table<profile::MeasureRow> table(writer);
  for (const auto& [label, sums] : measures)
    table.add(row_of(label, sums, model.processes.find(label.process)));
  writer.finish();
}

}  // namespace uvmprof::analysis::totals
