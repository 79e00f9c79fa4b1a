#include <cxxabi.h>

#include <charconv>
#include <cstdlib>

#include "base/digest.hpp"
#include "symbols/symbolizer.hpp"

namespace uvmprof::symbols {
namespace {

constexpr size_t kLongestDemangled = 1024;  // libstdc++ refuses more

// "ns::run<#1f3a9c>": the scopes and the name, which come first, and a digest of the template's arguments.
std::string outline(std::string_view symbol) {
  std::string_view rest = symbol.substr(std::min(symbol.find_first_not_of("_ZNKL"), symbol.size()));
  std::string name;
  for (size_t length = 0;; rest.remove_prefix(length)) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
    rest.remove_prefix(static_cast<size_t>(end - rest.data()));
    if (error != std::errc() || length > rest.size()) break;
    if (!rest.starts_with("_GLOBAL__N")) name.append(name.empty() ? "" : "::").append(rest.substr(0, length));
    if (symbol[2] != 'N' && !name.empty()) break;
  }
  return name.empty() ? std::string(symbol) : name + '<' + digest(symbol) + '>';
}

}  // namespace

std::string demangle(std::string_view symbol) {
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;  // or a kernel named "f" would become "float"
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (demangled) return demangled.get();
  return name.size() > kLongestDemangled ? outline(name) : name;
}

}  // namespace uvmprof::symbols
