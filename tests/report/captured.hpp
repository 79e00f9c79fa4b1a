#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

namespace uvmprof::test {

// What `print` writes to the stream that it is given.
template <typename Print>
std::string captured(Print print) {
  char* start = nullptr;
  size_t size = 0;
  std::FILE* stream = open_memstream(&start, &size);
  print(stream);
  std::fclose(stream);
  std::string text(start, size);
  std::free(start);
  return text;
}

}  // namespace uvmprof::test
