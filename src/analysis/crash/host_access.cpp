// A host access to a known address failed.
#include "analysis/crash/verdict.hpp"
#include "base/readable.hpp"
#include "store/phrases.hpp"

namespace uvmprof::analysis::crash {
namespace {

Verdict device_pointer(const Scene& scene, int64_t allocation_id) {
  return {
      .word = "device_pointer_on_host",
      .allocation_id = allocation_id,
      .headline = fmt::format("{} {}, which is device memory: only a GPU can use that pointer.",
                              deed_text(scene, {}), buffer_name(scene.catalog, allocation_id)),
      .facts = lifetime_lines(scene.catalog, allocation_id, scene.failure.time_ns),
      .fix =
          "Copy the data with cudaMemcpy, or allocate it with cudaMallocManaged, which both sides can use."};
}

bool gpu_had_it(const Scene& scene) {
  constexpr const char* kSql = "SELECT 1 FROM _devices WHERE process_id = ? AND demand_paging = 0";
  if (scene.failure.reason == "invalid_operation") return true;
  return scene.failure.reason != "out_of_memory" && !scene.suspects.empty() &&
         scene.database().integer(kSql, scene.process.id);
}

Verdict concurrent_access(const Scene& scene, int64_t allocation_id) {
  Verdict verdict{
      .word = "concurrent_host_access", .allocation_id = allocation_id, .suspects = scene.suspects};
  verdict.headline = fmt::format("{} managed {} while a kernel could still be running.", deed_text(scene, {}),
                                 buffer_name(scene.catalog, allocation_id));
  verdict.facts = lifetime_lines(scene.catalog, allocation_id, scene.failure.time_ns);
  verdict.facts.emplace_back(
      "This GPU has no concurrent managed access: any unfinished kernel, even an empty one, "
      "takes all managed memory from the host.");
  verdict.fix =
      "Call cudaDeviceSynchronize() before that line, keep what the host needs in ordinary memory, or tie "
      "the buffer to one stream with cudaStreamAttachMemAsync.";
  return verdict;
}

// No arguments say which buffer the host meant, so only the first page that an overrun would fail on counts.
int64_t overrun_buffer(const Scene& scene) {
  const int64_t address = *scene.failure.address;
  if (address % kMappedBlockBytes >= scene.process.page_bytes) return 0;
  constexpr const char* kSql =
      "SELECT id FROM _allocations WHERE process_id = ?1 AND kind IN ('managed', 'pinned') AND alloc_ns <= "
      "?2 "
      "AND coalesce(free_ns > ?2, 1) AND ?3 - (address + bytes) BETWEEN 0 AND min(bytes * ?4, ?5) "
      "ORDER BY address + bytes DESC, bytes LIMIT 1";
  return scene.database()
      .integer(kSql, scene.process.id, scene.failure.time_ns, address, kOverrunReach, kMappedBlockBytes)
      .value_or(0);
}

Verdict overrun(const Scene& scene, int64_t allocation_id) {
  const int64_t distance = *scene.failure.address - scene.catalog.allocation(allocation_id).end();
  Verdict verdict{.word = "out_of_bounds", .allocation_id = allocation_id};
  verdict.headline =
      fmt::format("{} memory {} past the end of {}.", deed_text(scene, {}),
                  distance == 0 ? "just" : bytes_text(distance), buffer_text(scene.catalog, allocation_id));
  verdict.facts = lifetime_lines(scene.catalog, allocation_id, scene.failure.time_ns);
  verdict.facts.emplace_back("The buffer is named only because this is the first unmapped page after it.");
  verdict.fix = "Check the index on that line against the buffer's size.";
  return verdict;
}

}  // namespace

Verdict judge_host_access(const Scene& scene) {
  const Failure& failure = scene.failure;
  const int64_t address = *failure.address;
  if (const int64_t id = allocation_at(scene, address, failure.span_bytes, failure.time_ns)) {
    const store::Allocation& allocation = scene.catalog.allocation(id);
    if (allocation.ended_by(failure.time_ns)) return use_after_end(scene, id, {});
    if (allocation.kind == "device" || allocation.kind == "array") return device_pointer(scene, id);
    if (allocation.kind == "managed" && gpu_had_it(scene)) return concurrent_access(scene, id);
    return failure_on_live_memory(scene, id, {});
  }
  if (address >= 0 && address < kNullRegionBytes) return null_pointer(scene, {});
  if (const int64_t id = overrun_buffer(scene)) return overrun(scene, id);
  return {.word = "unknown_address",
          .headline = fmt::format("{} {}, which is in no CUDA allocation, live or freed.",
                                  deed_text(scene, {}), location_text(failure)),
          .fix = "Nothing ties this crash to CUDA. Use a debugger, or build with -fsanitize=address."};
}

}  // namespace uvmprof::analysis::crash
