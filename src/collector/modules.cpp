#include "collector/modules.hpp"

#include <link.h>
#include <pthread.h>

#include <cstdlib>
#include <vector>

#include "base/files.hpp"

namespace uvmprof::collector {
namespace {

// Also held across fork: the child would otherwise inherit the loader's lock from one of our threads.
std::mutex scan_mutex;

struct Loaded {
  record::Module module;
  std::string path;
  std::string build_id;
};

struct Scan {
  Modules::Seen& seen;
  std::vector<Loaded> fresh;
  bool at_first = true;
};

std::string build_id(const dl_phdr_info& info, const ElfW(Phdr) & notes) {
  const size_t alignment = std::max<size_t>(notes.p_align, 4);
  const auto aligned = [&](size_t bytes) { return (bytes + alignment - 1) & ~(alignment - 1); };
  const auto* start = reinterpret_cast<const unsigned char*>(info.dlpi_addr + notes.p_vaddr);
  for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= notes.p_memsz;) {
    const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(start + offset);
    const size_t body = offset + aligned(sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && body + note.n_descsz <= notes.p_memsz) {
      std::string digits;
      for (const unsigned char byte : std::span(start + body, note.n_descsz)) {
        digits += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
      }
      return digits;
    }
    offset = body + aligned(note.n_descsz);
  }
  return {};
}

int note_module(dl_phdr_info* info, size_t /*size*/, void* state) {
  Scan& scan = *static_cast<Scan*>(state);
  if (std::exchange(scan.at_first, false) &&
      std::exchange(scan.seen.loads, info->dlpi_adds) == info->dlpi_adds)
    return 1;
  if (!scan.seen.modules.emplace(info->dlpi_addr, info->dlpi_name).second) return 0;

  Loaded loaded{.module = {.start = UINT64_MAX, .load_bias = info->dlpi_addr}, .path = info->dlpi_name};
  for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    if (segment.p_type == PT_LOAD) {
      loaded.module.start = std::min(loaded.module.start, info->dlpi_addr + segment.p_vaddr);
      loaded.module.end = std::max(loaded.module.end, info->dlpi_addr + segment.p_vaddr + segment.p_memsz);
    } else if (segment.p_type == PT_NOTE && loaded.build_id.empty()) {
      loaded.build_id = build_id(*info, segment);
    }
  }
  scan.fresh.push_back(std::move(loaded));
  return 0;
}

std::string absolute_path(const std::string& path) {
  if (path.empty()) return link_target("/proc/self/exe");
  if (path.starts_with('/')) return path;
  const std::unique_ptr<char, void (*)(void*)> resolved(realpath(path.c_str(), nullptr), std::free);
  return resolved ? resolved.get() : path;
}

}  // namespace

void Modules::record_new() {
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { scan_mutex.lock(); }, [] { scan_mutex.unlock(); }, [] { scan_mutex.unlock(); });
  const std::lock_guard lock(scan_mutex);
  Scan scan{seen_};
  dl_iterate_phdr(note_module, &scan);
  for (Loaded& loaded : scan.fresh) {
    loaded.module.path = recorder_.text(absolute_path(loaded.path));
    loaded.module.build_id = recorder_.text(loaded.build_id);
    recorder_.add(loaded.module);
  }
}

}  // namespace uvmprof::collector
