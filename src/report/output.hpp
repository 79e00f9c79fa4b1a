#pragma once

#include <cstdio>
#include <functional>
#include <string>

namespace uvmprof::report {

// Makes a file from what `write` puts in the stream, whole or not at all, and returns its name.
// It never takes the place of `source`, the profile that it is made from.
std::string write_file(const std::string& path, bool overwrite, const std::string& source,
                       const std::function<void(std::FILE*)>& write);

}  // namespace uvmprof::report
