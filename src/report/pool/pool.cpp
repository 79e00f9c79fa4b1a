#include "report/pool/pool.hpp"

#include <bit>
#include <unordered_map>

#include "base/error.hpp"
#include "base/readable.hpp"
#include "report/breakdown.hpp"
#include "report/events/events.hpp"
#include "report/files.hpp"

namespace uvmprof::report {
namespace {

struct Pool {
  int64_t id;
  std::string title;
  int64_t address;
  int64_t bytes;
  int64_t page_bytes;
  Cell no_gpu_faults;  // what to show for none: 0 or NULL
  Cell no_cpu_faults;
  Cell no_bytes;
};

struct Traffic {
  int64_t gpu_faults = 0;
  int64_t cpu_faults = 0;
  int64_t to_device_bytes = 0;
  int64_t to_host_bytes = 0;

  void add(EventKind kind, int64_t bytes) {
    gpu_faults += kind == EventKind::gpu_fault ? 1 : 0;
    cpu_faults += kind == EventKind::cpu_fault ? 1 : 0;
    if (kind == EventKind::to_device) to_device_bytes = tamed(to_device_bytes + bytes);
    if (kind == EventKind::to_host) to_host_bytes = tamed(to_host_bytes + bytes);
  }
};

Cell figure(int64_t value, const Cell& none) { return value > 0 ? Cell(value) : none; }

Pool find_pool(const store::Database& database, std::optional<int64_t> allocation) {
  store::Statement row = database.query(report_file("pool/pool.sql"), allocation);
  if (!row.step()) {
    throw Error(allocation ? fmt::format("there is no managed allocation with id {}", *allocation)
                           : "the profile has no managed allocation",
                "`uvmprof report FILE --by allocation` lists them.");
  }
  if (row.integer(10) > 0) {
    throw Error("this breakdown needs every event, and the size cap left some out",
                "Record again with a larger cap.");
  }
  const Row cells = current_row(row);
  std::string title = fmt::format("{}, {}", row.text(1), bytes_text(row.integer(5)));
  if (!row.is_null(2)) title += fmt::format(", from {}:{}", base_name(row.text(2)), row.integer(3));
  return {row.integer(0),
          title,
          tamed(row.integer(4)),
          tamed(row.integer(5)),
          std::max<int64_t>(tamed(row.integer(6)), 1),
          cells[7],
          cells[8],
          cells[9]};
}

TableWriter begin_table(const Pool& pool, std::initializer_list<const char*> names, const Terminal& terminal,
                        Format format) {
  if (format == Format::table) terminal.line(pool.title, Style::bold);
  std::vector<Column> columns;
  for (const char* name : names) columns.push_back(readable_column(name));
  return {terminal, format, columns};
}

void end_table(TableWriter& table, const store::Database& database, const Terminal& terminal, Format format) {
  if (table.finish()) print_unrecorded_legend(terminal);
  if (format == Format::table) print_incomplete_note(database, terminal);
}

// Where an argument points, and the row that counts what lies from there to the next.
struct Pointer {
  int64_t address;
  Traffic* traffic;
};

struct ArgumentKey {
  int64_t kernel;
  int64_t parameter;  // -1: no argument explains it; -2: several point into the page
  int64_t parameter_offset;
  int64_t offset;

  auto operator<=>(const ArgumentKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

class ArgumentTraffic {
 public:
  ArgumentTraffic(const store::Database& database, const Pool& pool)
      : pool_(pool),
        arguments_(database.prepare("SELECT parameter, parameter_offset, address FROM launch_arguments"
                                    " WHERE launch_id = ?1 AND address BETWEEN ?2 AND ?3 ORDER BY 3, 1, 2")) {
  }

  void add(const EventGroup& group, const Event& event) {
    const bool by_kernel = group.kind == EventKind::gpu_fault ||
                           (group.kind == EventKind::to_device && group.cause <= Cause::speculation);
    if (!by_kernel) return;
    const std::vector<Pointer>& pointers = pointers_of(group);
    const auto after = [&](int64_t address) {
      return std::ranges::upper_bound(pointers, address, {}, &Pointer::address);
    };
    if (group.kind == EventKind::gpu_fault) {
      // A page that a pointer enters midway also holds the end of what the one before it points at.
      const auto last = after(event.address + pool_.page_bytes - 1) - 1;
      const bool shared = last->address > event.address && last - 1 != pointers.begin();
      (shared ? rows_[{group.kernel, -2, 0, 0}] : *last->traffic).add(group.kind, 0);
      return;
    }
    const int64_t end = event.address + event.bytes;
    for (auto pointer = after(event.address) - 1; pointer != pointers.end() && pointer->address < end;
         ++pointer) {
      const int64_t stop = pointer + 1 == pointers.end() ? end : std::min(end, (pointer + 1)->address);
      pointer->traffic->add(group.kind, stop - std::max(event.address, pointer->address));
    }
  }

  const std::map<ArgumentKey, Traffic>& rows() const { return rows_; }

 private:
  // Never empty: the first stands for what lies below every argument.
  const std::vector<Pointer>& pointers_of(const EventGroup& group) {
    if (last_ == nullptr || last_->first != group.launch) last_ = &*pointers_.try_emplace(group.launch).first;
    std::vector<Pointer>& pointers = last_->second;
    if (!pointers.empty()) return pointers;
    pointers.push_back({-1, &rows_[{group.kernel, -1, 0, 0}]});
    for (arguments_.bind(group.launch, pool_.address, pool_.address + pool_.bytes - 1); arguments_.step();) {
      const int64_t address = arguments_.integer(2);
      if (address == pointers.back().address) continue;  // passed twice
      pointers.push_back(
          {address,
           &rows_[{group.kernel, arguments_.integer(0), arguments_.integer(1), address - pool_.address}]});
    }
    return pointers;
  }

  const Pool& pool_;
  store::Statement arguments_;
  std::unordered_map<int64_t, std::vector<Pointer>> pointers_;  // by launch
  std::pair<const int64_t, std::vector<Pointer>>* last_ = nullptr;
  std::map<ArgumentKey, Traffic> rows_;
};

template <typename Visit>
void for_each_event(const store::Database& database, const Pool& pool, Visit visit) {
  for (const Events::Table table : {Events::Table::faults, Events::Table::migrations}) {
    const Events events(database, table, pool.id);
    events.for_each([&](const Event& event) { visit(events.groups()[event.group], event); });
  }
}

}  // namespace

void print_by_offset(const store::Database& database, std::optional<int64_t> allocation,
                     const Terminal& terminal, Format format) {
  constexpr int64_t kMostSlices = 32;
  const Pool pool = find_pool(database, allocation);
  const auto slice_bytes = static_cast<int64_t>(std::bit_ceil(
      static_cast<uint64_t>(std::max(pool.page_bytes, (pool.bytes + kMostSlices - 1) / kMostSlices))));
  std::vector<Traffic> slices((pool.bytes + slice_bytes - 1) / slice_bytes);
  for_each_event(database, pool, [&](const EventGroup& group, const Event& event) {
    int64_t offset =
        std::max<int64_t>(event.address - pool.address, 0);  // its first page may begin before it
    const int64_t end = std::min(offset + std::max<int64_t>(event.bytes, 1), pool.bytes);
    while (offset < end) {
      const int64_t stop = std::min(end, (offset / slice_bytes + 1) * slice_bytes);
      slices[offset / slice_bytes].add(group.kind, stop - offset);
      offset = stop;
    }
  });

  TableWriter table =
      begin_table(pool, {"offset", "bytes", "gpu_faults", "cpu_faults", "to_device_bytes", "to_host_bytes"},
                  terminal, format);
  for (int64_t offset = 0; const Traffic& slice : slices) {
    table.add({offset, std::min(slice_bytes, pool.bytes - offset),
               figure(slice.gpu_faults, pool.no_gpu_faults), figure(slice.cpu_faults, pool.no_cpu_faults),
               figure(slice.to_device_bytes, pool.no_bytes), figure(slice.to_host_bytes, pool.no_bytes)});
    offset += slice_bytes;
  }
  end_table(table, database, terminal, format);
}

void print_by_argument(const store::Database& database, std::optional<int64_t> allocation, int64_t most_rows,
                       const Terminal& terminal, Format format) {
  const Pool pool = find_pool(database, allocation);
  ArgumentTraffic traffic(database, pool);
  for_each_event(database, pool,
                 [&](const EventGroup& group, const Event& event) { traffic.add(group, event); });

  std::vector<std::pair<ArgumentKey, Traffic>> rows(traffic.rows().begin(), traffic.rows().end());
  const auto cost = [](const auto& row) {
    return std::pair(row.second.to_device_bytes, row.second.gpu_faults);
  };
  std::erase_if(rows,
                [&](const auto& row) { return row.first.parameter < 0 && cost(row) == std::pair(0L, 0L); });
  std::ranges::stable_sort(rows, std::greater(), cost);

  TableWriter table = begin_table(
      pool,
      {"kernel", "parameter", "parameter_offset", "offset", "attribution", "gpu_faults", "to_device_bytes"},
      terminal, format);
  store::Statement name = database.prepare("SELECT name FROM _names WHERE id = ?1");
  for (const auto& [key, sums] : std::span(rows).first(std::min<size_t>(rows.size(), most_rows))) {
    const auto own = [known = key.parameter >= 0](int64_t value) { return known ? Cell(value) : Cell(); };
    const char* attribution = key.parameter >= 0 ? "nearest" : key.parameter == -1 ? "none" : "ambiguous";
    table.add({name.bind(key.kernel).step() ? Cell(name.text(0)) : Cell(), own(key.parameter),
               own(key.parameter_offset), own(key.offset), attribution,
               figure(sums.gpu_faults, pool.no_gpu_faults), figure(sums.to_device_bytes, pool.no_bytes)});
  }
  end_table(table, database, terminal, format);
  if (format == Format::table) print_cut_note(most_rows, std::ssize(rows), terminal);
}

}  // namespace uvmprof::report
