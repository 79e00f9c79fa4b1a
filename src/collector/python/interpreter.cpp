#include "collector/python/interpreter.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "base/flat_map.hpp"
#include "collector/python/layout.hpp"
#include "collector/python/look_up.hpp"
#include "collector/utf8.hpp"

namespace uvmprof::collector::python {
namespace {

using Pointer = const std::byte*;

constexpr size_t kMostFrames = 128;

struct Interpreter {
  const Layout* layout = nullptr;
  const void* code_type = nullptr;
  int (*is_initialized)() = nullptr;
  Pointer (*this_thread)() = nullptr;
};

template <typename Value = Pointer>
Value field(const void* object, size_t offset) {
  Value value;
  std::memcpy(&value, static_cast<Pointer>(object) + offset, sizeof value);
  return value;
}

Interpreter find_interpreter() {
  Interpreter found;
  const char* (*version)() = nullptr;
  if (!look_up(version, "Py_GetVersion") || !look_up(found.code_type, "PyCode_Type") ||
      !look_up(found.is_initialized, "Py_IsInitialized") ||
      !look_up(found.this_thread, "PyGILState_GetThisThreadState")) {
    return {};
  }
  int minor = 0;
  char stage = 0;
  if (std::sscanf(version(), "3.%d.%*d%c", &minor, &stage) != 2 || stage == 'a' || stage == 'b') return {};
  for (const Layout& layout : kLayouts) {
    // Free-threaded and reference-tracing builds have a longer object header, and so fail the size check.
    if (layout.minor_version == minor &&
        field<size_t>(found.code_type, kTypeBasicSize) == layout.code_bytes) {
      found.layout = &layout;
    }
  }
  return found;
}

// Not a guarded static: dlsym waits for the loader, whose holder may be calling CUDA from a constructor.
const Interpreter& interpreter() {
  static std::atomic<const Interpreter*> known = nullptr;
  if (const Interpreter* none = nullptr; known.load(std::memory_order_acquire) == none) {
    const auto* found = new Interpreter(find_interpreter());
    if (!known.compare_exchange_strong(none, found)) delete found;
  }
  return *known.load(std::memory_order_acquire);
}

struct Characters {
  std::string_view bytes;
  size_t width = 1;
};

// Empty for a subclass of str, whose characters are elsewhere.
Characters characters_of(const Layout& layout, Pointer string) {
  const auto state = field<uint8_t>(string, kStringState);
  const size_t width = state >> 2 & 7;
  const bool is_compact = (state & 32) != 0;
  const bool is_ascii = (state & 64) != 0;
  if (!is_compact) return {};
  const Pointer data = string + (is_ascii ? layout.ascii_data : layout.compact_data);
  return {{reinterpret_cast<const char*>(data), field<size_t>(string, kObjectLength) * width}, width};
}

// Names are nearly always interned, and then Python has hashed them already.
uint64_t hash_of(const Layout& layout, Pointer string) {
  const auto kept = field<uint64_t>(string, kStringHash);
  return kept != UINT64_MAX ? kept : std::hash<std::string_view>()(characters_of(layout, string).bytes);
}

std::string text_of(const Layout& layout, Pointer string) {
  const auto [bytes, width] = characters_of(layout, string);
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += width) {
    uint32_t point = 0;
    std::memcpy(&point, &bytes[at], width);
    append_utf8(text, point);
  }
  return text;
}

std::string_view line_table(const Layout& layout, Pointer code) {
  const Pointer table = field(code, layout.code_line_table);
  return {reinterpret_cast<const char*>(table + kBytesData), field<size_t>(table, kObjectLength)};
}

// Null for the frames that the interpreter pushes for its own use.
Pointer code_of(const Interpreter& python, Pointer frame) {
  constexpr uint8_t kFirstInternalOwner = 3;
  constexpr uintptr_t kReferenceTag = 1;
  const Layout& layout = *python.layout;
  if (layout.frame_owner != kAbsent && field<uint8_t>(frame, layout.frame_owner) >= kFirstInternalOwner) {
    return nullptr;
  }
  const auto code = reinterpret_cast<Pointer>(field<uintptr_t>(frame, layout.frame_code) & ~kReferenceTag);
  return code != nullptr && field(code, kObjectType) == python.code_type ? code : nullptr;
}

}  // namespace

std::string Frame::file() const { return text_of(*layout_, field(code_, layout_->code_file)); }

std::string Frame::function() const { return text_of(*layout_, field(code_, layout_->code_name)); }

uint32_t Frame::line(LineBookmark& bookmark) const {
  constexpr size_t kLongTable = 4096;
  const std::string_view table = line_table(*layout_, code_);
  const int first_line = field<int>(code_, layout_->code_first_line);
  LineCursor from_start;
  LineCursor& cursor = table.size() > kLongTable ? bookmark.cursor : from_start;
  if (table.size() > kLongTable) {
    const uint64_t code = Frame(*layout_, code_, 0).fingerprint() ^ reinterpret_cast<uintptr_t>(table.data());
    if (code != bookmark.code) bookmark = {code};
  }
  const int line = layout_->minor_version == 10 ? line_in_3_10(table, first_line, instruction_)
                                                : line_since_3_11(table, first_line, instruction_, cursor);
  return static_cast<uint32_t>(std::max(line, 0));
}

uint64_t Frame::fingerprint() const {
  constexpr size_t kSampledBytes = 64;
  const std::string_view table = line_table(*layout_, code_);
  return HashWords()(key_of(hash_of(*layout_, field(code_, layout_->code_file)),
                            hash_of(*layout_, field(code_, layout_->code_name)),
                            std::hash<std::string_view>()(table.substr(0, kSampledBytes)), table.size(),
                            field<uint32_t>(code_, layout_->code_first_line), instruction_));
}

bool is_readable() { return interpreter().layout != nullptr; }

void read_frames(std::vector<Frame>& frames) {
  frames.clear();
  const Interpreter& python = interpreter();
  // Finalisation clears this flag before it frees the frames of the threads that are still running.
  if (python.layout == nullptr || python.is_initialized() == 0) return;
  read_frames_of(python.this_thread(), frames);
}

Frame frame_at(const void* code, int64_t instruction) {
  return {*interpreter().layout, static_cast<Pointer>(code), instruction};
}

void read_frames_of(const void* thread_state, std::vector<Frame>& frames) {
  frames.clear();
  const Interpreter& python = interpreter();
  const Layout& layout = *python.layout;
  Pointer frame = thread_state == nullptr ? nullptr : field(thread_state, layout.thread_frame);
  if (frame != nullptr && layout.has_c_frame) frame = field(frame, layout.c_frame_current);

  for (; frame != nullptr && frames.size() < kMostFrames; frame = field(frame, layout.frame_previous)) {
    const Pointer code = code_of(python, frame);
    if (code == nullptr) continue;
    const int64_t instruction = layout.minor_version == 10
                                    ? int64_t{2} * field<int>(frame, layout.frame_instruction)
                                    : field(frame, layout.frame_instruction) - (code + layout.code_bytes);
    if (instruction >= 0) frames.emplace_back(layout, code, instruction);
  }
}

}  // namespace uvmprof::collector::python
