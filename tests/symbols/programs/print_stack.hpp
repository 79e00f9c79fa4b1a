// The programs here print stacks for the tests to resolve: a label, the line that the answer should be,
// then the module and offset of each frame.
#pragma once

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <cstdio>

inline const char* expected_label = "";
inline int expected_line = 0;
#define EXPECT_HERE(label) (expected_label = (label), expected_line = __LINE__)

__attribute__((noinline)) inline void print_stack(int hidden_frames = 0) {
  void* addresses[64];
  const int count = backtrace(addresses, 64);
  std::printf("%s %d", expected_label, expected_line);
  for (int index = 1 + hidden_frames; index < count; ++index) {
    Dl_info info;
    link_map* module = nullptr;
    dladdr1(addresses[index], &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
    std::printf(" \"%s\" %lu", info.dli_fname,
                reinterpret_cast<ElfW(Addr)>(addresses[index]) - module->l_addr - 1);
  }
  std::printf("\n");
}
