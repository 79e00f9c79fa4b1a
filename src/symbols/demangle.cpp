#include <cxxabi.h>

#include <cstdlib>

#include "symbols/symbolizer.hpp"

namespace uvmprof::symbols {

std::string demangle(std::string_view symbol) {
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;  // or a kernel named "f" would become "float"
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled ? demangled.get() : name;
}

}  // namespace uvmprof::symbols
