#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace uvmprof::test {

// A temporary directory.
class Scratch {
 public:
  Scratch() : path_(std::filesystem::temp_directory_path() / "uvmprof-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace uvmprof::test
