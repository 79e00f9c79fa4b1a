// Redirects a module's calls of other modules' functions, by rewriting the slots of its PLT and GOT.
#pragma once

#include <link.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace uvmprof::collector {

// The function to call in place of a C library function of that name, or null.
using ReplacementFor = void* (*)(std::string_view name);

// Only in the program itself and in MPI. Other libraries may still be loading, and are left alone.
void redirect_library_calls(ReplacementFor replacement_for);

// A library that is known to have finished loading once a stack runs through it.
class AwaitedLibrary {
 public:
  explicit AwaitedLibrary(std::string_view path_ending) : path_ending_(path_ending) {}

  // Gives the library once, to one thread.
  std::optional<dl_phdr_info> first_seen_in(std::span<const uint64_t> return_addresses);

 private:
  std::string_view path_ending_;
  std::atomic<bool> was_seen_ = false;  // not a lock, since redirecting waits for the loader
};

// Redirects the library's calls of one function, having set `original` to that function.
void redirect_call(const dl_phdr_info& library, const char* function, void* replacement, void*& original);

template <typename Result, typename... Parameters>
void redirect_call(const dl_phdr_info& library, const char* function, Result (*replacement)(Parameters...),
                   void*& original) {
  redirect_call(library, function, reinterpret_cast<void*>(replacement), original);
}

}  // namespace uvmprof::collector
