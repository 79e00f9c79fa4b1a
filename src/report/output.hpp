#pragma once

#include <cstdio>
#include <functional>
#include <span>
#include <string>

namespace uvmprof::report {

// Makes a file from what `write` puts in the stream, whole or not at all, and returns its name.
// It never takes the place of one of the `inputs` that it is made from.
std::string write_file(const std::string& path, bool overwrite, std::span<const std::string> inputs,
                       const std::function<void(std::FILE*)>& write);

}  // namespace uvmprof::report
