// The collector is not linked to Python, so it finds what it needs in the running program.
#pragma once

#include <dlfcn.h>

namespace uvmprof::collector::python {

template <typename Symbol>
bool look_up(Symbol& symbol, const char* name) {
  symbol = reinterpret_cast<Symbol>(dlsym(RTLD_DEFAULT, name));
  if (symbol == nullptr) dlerror();  // or the program would find our failure there
  return symbol != nullptr;
}

}  // namespace uvmprof::collector::python
