// TARGET -runs=N [FILE...] tries N seeded mutations of the target's seeds, or those files once each.
// With libFuzzer it takes that library's options, and the first folder named receives the seeds.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/files.hpp"
#include "fuzz/fuzz.hpp"

#ifdef UVMPROF_LIBFUZZER

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  char** const end = *words + *count;
  char** const corpus =
      std::find_if(*words, end, [](const char* word) { return std::filesystem::is_directory(word); });
  if (corpus == end) return 0;
  int number = 0;
  for (const std::string& seed : seeds())
    std::ofstream(*corpus + ("/seed" + std::to_string(++number))) << seed;
  return 0;
}

#else

namespace {

std::mt19937 chance;

void try_input(const std::string& input) {
  LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(input.data()), input.size());
}

}  // namespace

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t /*most*/) {
  if (size == 0) return 0;
  uint8_t& byte = data[chance() % size];
  switch (chance() % 4) {
    case 0: byte = static_cast<uint8_t>(chance()); return size;
    case 1: byte = data[chance() % size]; return size;
    case 2: byte ^= 1 << chance() % 8; return size;
    default: return std::copy(&byte + 1, data + size, &byte) - data;
  }
}

int main(int count, char** words) {
  const long runs = count > 1 ? std::atol(words[1] + std::string_view("-runs=").size()) : 0;
  for (int index = 2; index < count; ++index) try_input(uvmprof::read_file(words[index]).value());
  const std::vector<std::string> starts = seeds();
  for (const std::string& seed : starts) try_input(seed);
  for (long run = 0; run < runs; ++run) {
    std::string input = starts.at(run % starts.size());
    for (unsigned changes = 1 + chance() % 8; changes > 0; --changes) {
      const size_t size = input.size();
      input.resize(2 * size);
      auto* data = reinterpret_cast<uint8_t*>(input.data());
      input.resize(LLVMFuzzerCustomMutator != nullptr
                       ? LLVMFuzzerCustomMutator(data, size, input.size(), chance())
                       : LLVMFuzzerMutate(data, size, input.size()));
    }
    try_input(input);
  }
}

#endif
