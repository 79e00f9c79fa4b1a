#include "store/catalog.hpp"

#include "store/named_row.hpp"

namespace uvmprof::store {

template <typename Value, typename Read>
const Value& Catalog::fetch(Shelf<Value>& shelf, int64_t id, const char* sql, Read read) {
  const auto [entry, is_new] = shelf.values.try_emplace(id);
  if (is_new) {
    if (!shelf.statement) shelf.statement = database_.prepare(sql);
    shelf.statement->bind(id);
    while (shelf.statement->step()) read(NamedRow(*shelf.statement), entry->second);
  }
  return entry->second;
}

const Process& Catalog::process(int64_t id) {
  constexpr const char* kSql =
      "SELECT p.*, r.command AS run_command,"
      "  (SELECT count(*) = 1 FROM _processes WHERE run_id = p.run_id) AS alone "
      "FROM _processes p LEFT JOIN _runs r ON r.id = p.run_id WHERE p.id = ?";
  return fetch(processes_, id, kSql, [id](const NamedRow& row, Process& process) {
    constexpr int64_t kUsualPageBytes = 4096;
    process = {.id = id,
               .run_id = row.integer("run_id"),
               .pid = row.integer("pid"),
               .rank = row.maybe("rank"),
               .alone = row.integer("alone") != 0,
               .command = row.text("run_command"),
               .start_ns = row.maybe("start_ns"),
               .end_ns = row.maybe("end_ns"),
               .exit_code = row.maybe("exit_code"),
               .signal = row.maybe("signal"),
               .end_reason = row.text("end_reason"),
               .page_bytes = row.integer("page_bytes") > 0 ? row.integer("page_bytes") : kUsualPageBytes,
               .driver_version = row.text("driver_version"),
               .cuda_version = row.text("cuda_version"),
               .source = row.text("source"),
               .detail = row.text("detail")};
    if (process.command.empty()) process.command = row.text("command");
  });
}

const Device& Catalog::device(int64_t id) {
  return fetch(devices_, id, "SELECT * FROM _devices WHERE id = ?", [](const NamedRow& row, Device& device) {
    const std::string system_memory = row.text("system_memory");
    device = {.ordinal = row.integer("ordinal"),
              .name = row.text("name"),
              .memory_bytes = row.integer("memory_bytes"),
              .lacks_demand_paging = row.maybe("demand_paging") == 0,
              .reaches_host_memory = system_memory == "hmm" || system_memory == "ats"};
  });
}

const Stream& Catalog::stream(int64_t id) {
  return fetch(streams_, id, "SELECT * FROM _streams WHERE id = ?", [](const NamedRow& row, Stream& stream) {
    stream = {.cuda_id = row.integer("cuda_id"), .kind = row.text("kind")};
  });
}

const Site& Catalog::site(int64_t id) {
  return fetch(sites_, id, "SELECT * FROM _sites WHERE id = ?", [](const NamedRow& row, Site& site) {
    site = {.function = row.text("function"),
            .file = row.text("file"),
            .module = row.text("module"),
            .source_text = row.text("source_text"),
            .line = row.integer("line"),
            .module_offset = row.integer("module_offset")};
  });
}

const Allocation& Catalog::allocation(int64_t id) {
  constexpr const char* kSql =
      "SELECT a.*, n.name, api.name AS api FROM _allocations a LEFT JOIN _names n ON n.id = a.name_id "
      "LEFT JOIN _names api ON api.id = a.api_id WHERE a.id = ?";
  return fetch(allocations_, id, kSql, [id](const NamedRow& row, Allocation& allocation) {
    allocation = {.id = id,
                  .process_id = row.integer("process_id"),
                  .kind = row.text("kind"),
                  .name = row.text("name"),
                  .api = row.text("api"),
                  .address = row.integer("address"),
                  .bytes = row.integer("bytes"),
                  .parent_id = row.integer("parent_id"),
                  .device_id = row.integer("device_id"),
                  .site_id = row.integer("site_id"),
                  .alloc_ns = row.integer("alloc_ns"),
                  .free_ns = row.maybe("free_ns"),
                  .end_reason = row.text("end_reason"),
                  .free_site_id = row.integer("free_site_id")};
  });
}

const Launch& Catalog::launch(int64_t id) {
  constexpr const char* kSql =
      "SELECT l.*, h.*, n.name, n.symbol FROM _launches l JOIN _launch_shapes h ON h.id = l.shape_id "
      "LEFT JOIN _names n ON n.id = h.name_id WHERE l.id = ?";
  return fetch(launches_, id, kSql, [id](const NamedRow& row, Launch& launch) {
    launch = {.id = id,
              .kind = row.text("kind"),
              .name = row.text("name"),
              .symbol = row.text("symbol"),
              .device_id = row.integer("device_id"),
              .stream_id = row.integer("stream_id"),
              .site_id = row.integer("site_id"),
              .call_ns = row.integer("call_ns"),
              .start_ns = row.maybe("start_ns"),
              .end_ns = row.maybe("end_ns"),
              .done_ns = row.maybe("done_ns"),
              .rejected = row.integer("rejected") != 0,
              .grid = {row.integer("grid_x"), row.integer("grid_y"), row.integer("grid_z")},
              .block = {row.integer("block_x"), row.integer("block_y"), row.integer("block_z")},
              .address = row.integer("address"),
              .bytes = row.integer("bytes"),
              .arguments_known = row.integer("arguments_known") != 0,
              .argument_set_id = row.integer("argument_set_id")};
  });
}

const std::vector<Argument>& Catalog::arguments(int64_t argument_set_id) {
  constexpr const char* kSql =
      "SELECT * FROM _arguments WHERE argument_set_id = ? ORDER BY parameter, parameter_offset";
  return fetch(arguments_, argument_set_id, kSql, [](const NamedRow& row, std::vector<Argument>& arguments) {
    arguments.push_back({.parameter = row.integer("parameter"),
                         .parameter_offset = row.integer("parameter_offset"),
                         .parameter_bytes = row.integer("parameter_bytes"),
                         .address = row.integer("address"),
                         .allocation_id = row.integer("allocation_id"),
                         .dangling = row.integer("dangling") != 0});
  });
}

}  // namespace uvmprof::store
