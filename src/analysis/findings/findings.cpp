#include "analysis/findings/findings.hpp"

#include "analysis/findings/ranking.hpp"
#include "base/words.hpp"
#include "profile/rows/findings.hpp"
#include "store/bulk_writer.hpp"
#include "wording/fix_code.hpp"

namespace uvmprof::analysis::findings {
namespace {

std::string message(const Subject& subject) {
  Lines lines = subject.issue.kind->describe(subject);
  const profile::Process& worst = subject.catalog.process(subject.buffer.process_id);
  if (const size_t processes = subject.finding.process_ids.size(); processes > 1) {
    lines.push_back(fmt::format("The totals are of {} processes. It cost most in {}.", processes,
                                wording::process_text(worst)));
  } else if (!worst.alone) {
    lines.push_back("This is in " + wording::process_text(worst) + ".");
  }
  return wording::joined_lines(lines);
}

std::string code(const Subject& subject, const std::vector<Fix>& fixes) {
  if (fixes.empty()) return {};
  wording::FixCode code(subject.catalog, fixes.front().allocation_id);
  for (const Fix& fix : fixes) {
    code.comment(subject.issue.kind->explain(subject, fix));
    code.add(fix);
  }
  const Finding& finding = subject.finding;
  if (code.is_about(subject.buffer.id) &&
      finding.buffer_ids.size() > finding.process_ids.size() * (1 + subject.issue.neighbours.size()))
    code.comment("Do the same for the other buffers, each with its own size.");
  return code.text();
}

std::string proof(const Finding& finding, FindingId id) {
  constexpr size_t kMostIdsSpelledOut = 4;
  const std::string ids =
      finding.buffer_ids.size() > kMostIdsSpelledOut
          ? fmt::format("SELECT allocation_id FROM finding_allocations WHERE finding_id = {}", id)
          : fmt::format("{}", fmt::join(finding.buffer_ids, ", "));
  return replaced(finding.worst.kind->proof, "?", ids);
}

// Matches the findings of one run to those of the others. Merged runs share no ids, so it goes by names.
class Repeats {
 public:
  FindingId shown_id(const Subject& subject, FindingId id) {
    const FoldKey key = subject.issue.kind->fold_key(subject, subject.issue);
    const auto place = [&](SiteId site) { return wording::place_text(subject.catalog, site); };
    const Name name{subject.issue.kind, place(key.allocated_at), subject.catalog.name(key.name),
                    place(key.used_at)};
    const size_t nth = in_run_[{name, subject.catalog.process(subject.buffer.process_id).run_id}]++;
    return shown_.try_emplace({name, nth}, id).first->second;
  }

 private:
  using Name = std::tuple<const Kind*, std::string, std::string, std::string>;

  std::map<std::pair<Name, RunId>, size_t> in_run_;
  std::map<std::pair<Name, size_t>, FindingId> shown_;
};

void write_finding(const Subject& subject, FindingId id, FindingId shown_id) {
  const Finding& finding = subject.finding;
  const Kind& kind = *finding.worst.kind;
  const Advice advice = kind.advise(subject);
  const int64_t bytes = finding.to_gpu.bytes + finding.to_host.bytes;
  const store::Database& database = subject.catalog.database();
  store::insert(database, profile::FindingRow{
                              .id = id,
                              .shown_id = shown_id,
                              .process_id = subject.buffer.process_id,
                              .kind = std::string(kind.name),
                              .allocation_id = advice.names_the_buffer ? subject.buffer.id : AllocationId(),
                              .launch_id = subject.launch.id,
                              .site_id = advice.site_id ? advice.site_id : subject.buffer.site_id,
                              .cost_ns = finding.cost_ns,
                              .share = finding.share,
                              .bytes = bytes > 0 || kind.moves_no_bytes ? MaybeNumber(bytes) : std::nullopt,
                              .message = message(subject),
                              .fix = code(subject, advice.fixes),
                              .query = proof(finding, id)});
  for (int64_t step = 0; const Fix& fix : advice.fixes) {
    const Range range = wording::range_of(subject.catalog, fix);
    store::insert(database, profile::FixRow{.finding_id = id,
                                            .step = ++step,
                                            .action = fix.action,
                                            .anchor = fix.anchor,
                                            .site_id = fix.site_id,
                                            .allocation_id = fix.allocation_id,
                                            .address = range.low,
                                            .bytes = range.size(),
                                            .device_id = fix.device_id,
                                            .stream_id = fix.stream_id});
  }
}

}  // namespace

void write_findings(store::Database& database, const profile::Model& model) {
  profile::Catalog catalog(database);
  const Context context{catalog, model};
  const std::vector<Finding> findings = ranked_findings(context);
  store::clear_table<profile::FindingRow>(database);
  store::clear_table<profile::FixRow>(database);
  store::clear_table<profile::FindingAllocationRow>(database);
  Repeats repeats;
  for (int64_t number = 0; const Finding& finding : findings) {
    const Subject subject(context, finding);
    const FindingId id(++number);
    write_finding(subject, id, repeats.shown_id(subject, id));
  }
  store::BulkWriter writer(database);
  store::BulkWriter::Table<profile::FindingAllocationRow> buffers(writer);
  for (int64_t number = 0; const Finding& finding : findings) {
    const FindingId id(++number);
    for (const AllocationId buffer : finding.buffer_ids) buffers.add({id, buffer});
  }
  writer.finish();
}

}  // namespace uvmprof::analysis::findings
