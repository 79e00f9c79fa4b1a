// Reads the calling thread's CPython frames straight from memory.
//
// CUDA is called with and without the GIL, and under locks of its own, so taking the GIL could deadlock.
// There is no need to: only a thread itself changes its frames, each frame keeps its code alive, and the
// parts of a code object that are read here never change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "collector/python/line_table.hpp"

namespace uvmprof::collector::python {

struct Layout;

// Where the last search of a long script ended. Starting over for each line would take quadratic time.
struct LineBookmark {
  uint64_t code = 0;
  LineCursor cursor;
};

// Valid until the thread returns to the interpreter.
class Frame {
 public:
  Frame(const Layout& layout, const std::byte* code, int64_t instruction)
      : layout_(&layout), code_(code), instruction_(instruction) {}

  const void* code() const { return code_; }
  int64_t instruction() const { return instruction_; }
  std::string file() const;
  std::string function() const;
  uint32_t line(LineBookmark& bookmark) const;

  // A cheap hash that tells places apart. The address of a code object does not: it is soon reused.
  uint64_t fingerprint() const;

 private:
  const Layout* layout_;
  const std::byte* code_;
  int64_t instruction_;  // bytes into the code
};

// False if this process has no Python, or one whose layout is not known.
bool is_readable();

// Innermost first. Leaves `frames` empty on a thread that is not running Python.
void read_frames(std::vector<Frame>& frames);

// These need a readable Python, and the GIL.
void read_frames_of(const void* thread_state, std::vector<Frame>& frames);
Frame frame_at(const void* code, int64_t instruction);

}  // namespace uvmprof::collector::python
