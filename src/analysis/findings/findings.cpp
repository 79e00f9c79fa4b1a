#include "analysis/findings/findings.hpp"

#include <fmt/core.h>

#include <tuple>
#include <unordered_map>

#include "analysis/files.hpp"
#include "analysis/findings/advice.hpp"
#include "base/words.hpp"
#include "store/bulk_writer.hpp"
#include "store/named_row.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::findings {
namespace {

using store::id_or_null;

// A few faults are part of any program that uses managed memory.
constexpr int64_t kLeastCostNs = 1'000'000;
// Of the time in kernels. It is asked of all findings of a kind together, since each buffer's part can be
// small.
constexpr double kLeastShare = 0.02;

using Place = std::tuple<int64_t, FindingKind, int64_t, int64_t, int64_t>;

// Symptoms with one place have one fix.
Place place_of(store::Catalog& catalog, const Symptom& symptom,
               const std::unordered_map<int64_t, int64_t>& shape_sites) {
  const Buffer& buffer = *symptom.buffer;
  const int64_t run_id = catalog.process(buffer.process_id).run_id;
  const int64_t host_site_id = symptom.to_host.worst().site_id;
  if (symptom.kind == FindingKind::eviction_churn) return {run_id, symptom.kind, 0, 0, 0};
  if (symptom.kind == FindingKind::unsynchronized_host_access)
    return {run_id, symptom.kind, 0, 0, host_site_id};
  if (symptom.kind == FindingKind::first_touch && buffer.parent_id != 0) {
    const int64_t pool_site_id = catalog.allocation(buffer.parent_id).site_id;
    return {run_id, symptom.kind, pool_site_id, -1, pool_site_id == 0 ? buffer.parent_id : 0};
  }
  const auto launch_site = shape_sites.find(symptom.to_gpu.worst().shape_id);
  const int64_t user_site_id =
      host_site_id != 0 || launch_site == shape_sites.end() ? host_site_id : launch_site->second;
  // Without a line or a name, nothing says that two buffers come from one place.
  const bool is_anonymous = buffer.site_id == 0 && buffer.name_id == 0;
  return {run_id, symptom.kind, buffer.site_id, is_anonymous ? buffer.extent.low : buffer.name_id,
          user_site_id};
}

void sort_unique(std::vector<int64_t>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

std::optional<double> share_of_run(store::Catalog& catalog, const Finding& finding) {
  int64_t ran_ns = 0;
  for (const int64_t id : finding.process_ids) {
    const store::Process& process = catalog.process(id);
    if (!process.start_ns || process.end_ns <= process.start_ns) return std::nullopt;
    ran_ns += *process.end_ns - *process.start_ns;
  }
  return std::min(static_cast<double>(finding.cost_ns) / static_cast<double>(ran_ns), 1.0);
}

std::map<Place, Finding> fold(store::Catalog& catalog, const std::deque<Symptom>& symptoms) {
  std::unordered_map<int64_t, int64_t> shape_sites;
  for (store::Statement rows = catalog.database().query("SELECT id, site_id FROM _launch_shapes");
       rows.step();) {
    shape_sites[rows.integer(0)] = rows.integer(1);
  }
  const auto weight = [](const Symptom& symptom) {
    return std::pair(
        symptom.kind == FindingKind::unsynchronized_host_access ? symptom.to_host.certainty : Certainty{},
        symptom.cost_ns);
  };
  std::map<Place, Finding> findings;
  for (const Symptom& symptom : symptoms) {
    Finding& finding = findings[place_of(catalog, symptom, shape_sites)];
    if (finding.worst == nullptr || weight(symptom) > weight(*finding.worst)) finding.worst = &symptom;
    finding.to_gpu.add(symptom.to_gpu);
    finding.to_host.add(symptom.to_host);
    finding.cost_ns += symptom.cost_ns;
    finding.process_ids.push_back(symptom.buffer->process_id);
    finding.buffer_ids.push_back(symptom.buffer->id);
    for (const Buffer* neighbour : symptom.neighbours) finding.buffer_ids.push_back(neighbour->id);
  }
  return findings;
}

// The findings that are worth a person's time, costliest first.
std::vector<Finding> ranked(store::Catalog& catalog, std::map<Place, Finding> by_place) {
  std::map<int64_t, int64_t> kernel_ns;
  store::for_each_row(
      catalog.database().query(analysis_file("findings/kernel_time.sql")),
      [&](const store::NamedRow& row) { kernel_ns[row.integer("run_id")] = row.integer("duration_ns"); });
  std::map<std::pair<int64_t, FindingKind>, int64_t> kind_ns;
  for (const auto& [place, finding] : by_place)
    kind_ns[{std::get<0>(place), std::get<1>(place)}] += finding.cost_ns;

  std::vector<Finding> findings;
  for (auto& [place, finding] : by_place) {
    const int64_t run_id = std::get<0>(place);
    const FindingKind kind = std::get<1>(place);
    sort_unique(finding.process_ids);
    sort_unique(finding.buffer_ids);
    const bool matters =
        finding.cost_ns >= kLeastCostNs * std::ssize(finding.process_ids) &&
        static_cast<double>(kind_ns[{run_id, kind}]) >= kLeastShare * static_cast<double>(kernel_ns[run_id]);
    if (!matters && kind != FindingKind::unsynchronized_host_access) continue;
    finding.share = share_of_run(catalog, finding);
    findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(
      findings, {}, [](const Finding& finding) { return std::pair(-finding.cost_ns, finding.worst->kind); });
  return findings;
}

Advice advise(const Subject& subject) {
  switch (subject.symptom.kind) {
    case FindingKind::thrashing: return advise_on_thrashing(subject);
    case FindingKind::shared_page: return advise_on_shared_page(subject);
    case FindingKind::unsynchronized_host_access: return advise_on_unsynchronized(subject);
    case FindingKind::eviction_churn: return advise_on_eviction(subject);
    case FindingKind::ping_pong: return advise_on_ping_pong(subject);
    case FindingKind::read_mostly: return advise_on_read_mostly(subject);
    case FindingKind::wasted_prefetch: return advise_on_wasted_prefetch(subject);
    case FindingKind::upload_by_fault: return advise_on_upload(subject);
    case FindingKind::readback_by_fault: return advise_on_readback(subject);
    case FindingKind::first_touch: break;
  }
  return advise_on_first_touch(subject);
}

// Each kind's query is a file in which ? stands for the buffers.
std::string proof(const Finding& finding, int64_t finding_id) {
  constexpr size_t kMostIdsSpelledOut = 4;
  const std::string ids =
      finding.buffer_ids.size() > kMostIdsSpelledOut
          ? fmt::format("SELECT allocation_id FROM finding_allocations WHERE finding_id = {}", finding_id)
          : joined(
                finding.buffer_ids, [](int64_t id) { return std::to_string(id); }, ", ");
  const std::string_view text =
      analysis_file(fmt::format("findings/proof/{}.sql", word(finding.worst->kind)));
  return replaced(replaced(text.substr(0, text.rfind(';')), "\n", " "), "?", ids);
}

std::string processes_line(store::Catalog& catalog, const Finding& finding) {
  const store::Process& worst = catalog.process(finding.worst->buffer->process_id);
  if (finding.process_ids.size() == 1) return worst.alone ? "" : "This is in " + process_text(worst) + ".";
  return fmt::format("The totals are of {} processes. It cost most in {}.", finding.process_ids.size(),
                     process_text(worst));
}

}  // namespace

std::vector<FindingRow> find(const store::Database& database) {
  store::Catalog catalog(database);
  const std::map<int64_t, Buffer> buffers = read_traffic(catalog);
  const std::deque<Symptom> symptoms = find_symptoms(catalog, buffers);
  std::vector<FindingRow> rows;
  for (Finding& finding : ranked(catalog, fold(catalog, symptoms))) {
    Advice advice = advise(Subject(catalog, finding));
    advice.lines.push_back(processes_line(catalog, finding));
    const FindingKind kind = finding.worst->kind;
    const int64_t bytes = finding.to_gpu.bytes + finding.to_host.bytes;
    rows.push_back(
        {.process_id = finding.worst->buffer->process_id,
         .kind = word(kind),
         .allocation_id = advice.allocation_id,
         .launch_id = advice.launch_id,
         .site_id = advice.site_id,
         .cost_ns = finding.cost_ns,
         .share = finding.share,
         .bytes = bytes > 0 || kind == FindingKind::first_touch ? std::optional(bytes) : std::nullopt,
         .message = store::joined_lines(advice.lines),
         .fix = advice.fix,
         .query = proof(finding, std::ssize(rows) + 1),
         .allocation_ids = std::move(finding.buffer_ids)});
  }
  return rows;
}

void replace_findings(store::Database& database, std::span<const FindingRow> rows) {
  database.execute("DELETE FROM _findings; DELETE FROM _finding_allocations");
  store::Statement insert =
      database.prepare("INSERT INTO _findings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  for (int64_t id = 0; const FindingRow& row : rows) {
    insert.run(++id, row.process_id, row.kind, id_or_null(row.allocation_id), id_or_null(row.launch_id),
               id_or_null(row.site_id), row.cost_ns, row.share, row.bytes, row.message, row.fix, row.query);
  }
  store::BulkWriter writer(database);
  store::BulkWriter::Table& allocations = writer.table("_finding_allocations");
  for (int64_t id = 0; const FindingRow& row : rows) {
    ++id;
    for (const int64_t allocation_id : row.allocation_ids) allocations.add(id, allocation_id);
  }
  writer.finish();
}

}  // namespace uvmprof::analysis::findings
