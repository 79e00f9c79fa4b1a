// GPU faults made new pages, and moved nothing.
#include "analysis/findings/subject.hpp"

namespace uvmprof::analysis::findings::first_touch {

using profile::kLeastPrefetchBytes;

void detect(Examination& buffer) {
  Moves touches;
  for (const Move& touch : buffer.history.first_touches) touches.push_back(&touch);
  buffer.claim(touches);
  if (touches.empty()) return;
  // A prefetch would fill all of a buffer that is used only here and there, which is no fix.
  const MoveSum& sum = buffer.issues.back().to_gpu;
  if (sum.faults > 0 && sum.faults * kBlockBytes * 4 < sum.addresses.size()) buffer.issues.pop_back();
}

FoldKey by_pool(const Context& context, const Issue& issue) {
  const profile::Buffer& pool = context.model.buffers.find(issue.buffer->parent_id);
  if (!pool.id) return by_buffer_and_user(context, issue);
  return {.allocated_at = pool.site_id, .address = pool.site_id ? -1 : pool.address};
}

// A library that labels a whole allocation makes it a pool of one block, which does not count.
const profile::Buffer* pool_of(const Subject& subject) {
  const profile::Buffer& pool = subject.model.buffers.find(subject.buffer.parent_id);
  return pool.bytes > subject.buffer.bytes + kLeastPrefetchBytes ? &pool : nullptr;
}

Advice advise(const Subject& subject) {
  const profile::Buffer* pool = pool_of(subject);
  const Finding& finding = subject.finding;
  const Range touched =
      (pool != nullptr && finding.process_ids.size() == 1 ? finding.to_gpu : subject.issue.to_gpu).addresses;
  if (touched.size() < kLeastPrefetchBytes && finding.buffer_ids.size() > 1 && pool == nullptr)
    return {.fixes = {subject.fix(FixAction::allocate_once, FixAnchor::at_site)}};
  // The last fault filled the pages around it too.
  Fix fix = subject.fix(FixAction::prefetch_to_gpu, FixAnchor::after_allocation,
                        touched.widened_to(touched.size() < kBlockBytes ? kLeastPrefetchBytes : kBlockBytes));
  fix.stream_id = {};
  if (pool != nullptr) std::tie(fix.allocation_id, fix.site_id) = std::pair(pool->id, pool->site_id);
  return {fix.site_id, {fix}};
}

Lines describe(const Subject& subject) {
  const profile::Buffer* pool = pool_of(subject);
  return {fmt::format("{} was the first to touch {}, and had to wait while the pages were made.",
                      capitalized(subject.kernel()), subject.buffers()),
          fmt::format("Managed memory has no pages until it is used: {} stalled the GPU and moved no data.{}",
                      faults_text(subject.finding.to_gpu.faults),
                      pool != nullptr ? " It is carved from a pool, " +
                                            wording::buffer_text(subject.catalog, pool->id) + "."
                                      : ""),
          subject.launch_time_line()};
}

std::string explain(const Subject& subject, const Fix& fix) {
  if (fix.action == FixAction::allocate_once)
    return "Too little of each is used for a prefetch to pay. Allocate once, and use the same memory again:";
  return fmt::format("Once, after the {} is allocated, make its pages on the GPU in one go:",
                     fix.allocation_id == subject.buffer.id ? "buffer" : "pool");
}

extern const Kind kKind{.name = "first_touch",
                        .order = 100,
                        .detect = detect,
                        .fold_key = by_pool,
                        .moves_no_bytes = true,
                        .advise = advise,
                        .describe = describe,
                        .explain = explain,
                        .proof =
                            "SELECT launch_id, count(*) AS faults, sum(service_ns) AS service_ns "
                            "FROM faults WHERE allocation_id IN (?) "
                            "AND processor = 'gpu' AND first_touch GROUP BY 1"};

}  // namespace uvmprof::analysis::findings::first_touch
