// Redirects a module's calls of C library functions, by rewriting the slots of its PLT and GOT.
#pragma once

#include <string_view>

namespace uvmprof::collector {

// The function to call in place of a C library function of that name, or null.
using ReplacementFor = void* (*)(std::string_view name);

// Only in the program itself and in MPI. Other libraries may still be loading, and are left alone.
void redirect_library_calls(ReplacementFor replacement_for);

}  // namespace uvmprof::collector
