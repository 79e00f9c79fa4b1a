#pragma once

#include <cuda.h>
#include <dlfcn.h>

namespace uvmprof::collector {

inline void* driver_symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return library == nullptr ? nullptr : dlsym(library, name);
}

template <typename... Parameters, typename... Values>
CUresult call_if_present(CUresult (*function)(Parameters...), Values... values) {
  return function == nullptr ? CUDA_ERROR_NOT_SUPPORTED : function(values...);
}

}  // namespace uvmprof::collector

// cuda.h renames many functions with macros, so the name is expanded before it is quoted.
#define UVMPROF_QUOTE(name) #name

// Calls a function of the driver that loaded the collector, which may be too old to have it.
#define UVMPROF_DRIVER(function, ...)                                      \
  ::uvmprof::collector::call_if_present(                                   \
      [] {                                                                 \
        static const auto address = reinterpret_cast<decltype(&function)>( \
            ::uvmprof::collector::driver_symbol(UVMPROF_QUOTE(function))); \
        return address;                                                    \
      }(),                                                                 \
      __VA_ARGS__)
