// Offsets into CPython's structs, from each release's headers. They are fixed within a minor version.
#pragma once

#include <cstddef>

namespace uvmprof::collector::python {

inline constexpr size_t kAbsent = 0;

// The same in every version.
inline constexpr size_t kObjectType = 8;
inline constexpr size_t kObjectLength = 16;  // of bytes and of str
inline constexpr size_t kTypeBasicSize = 32;
inline constexpr size_t kBytesData = 32;
inline constexpr size_t kStringHash = 24;
inline constexpr size_t kStringState = 32;

struct Layout {
  int minor_version;
  size_t thread_frame;  // PyThreadState: frame, cframe or current_frame
  bool has_c_frame;     // that points at a _PyCFrame, whose current_frame is at:
  size_t c_frame_current;
  size_t frame_previous;
  size_t frame_code;
  size_t frame_instruction;  // f_lasti, prev_instr or instr_ptr
  size_t frame_owner;
  size_t code_bytes;  // the struct's size; from 3.11 the instructions follow it
  size_t code_file;
  size_t code_name;
  size_t code_first_line;
  size_t code_line_table;
  size_t ascii_data;
  size_t compact_data;
};

// clang-format off
inline constexpr Layout kLayouts[] = {
    // version, thread   frame                code                     str
    {10, 24, false, 0,   24, 32, 96, kAbsent, 176, 104, 112, 40, 120,  48, 72},
    {11, 56, true,  8,   48, 32, 56, 69,      184, 112, 128, 72, 136,  48, 72},
    {12, 56, true,  0,    8,  0, 56, 70,      192, 112, 128, 68, 136,  40, 56},
    {13, 72, false, 0,    8,  0, 56, 70,      200, 112, 128, 68, 136,  40, 56},
    {14, 72, false, 0,    8,  0, 56, 74,      208, 112, 128, 68, 136,  40, 56},
};
// clang-format on

}  // namespace uvmprof::collector::python
