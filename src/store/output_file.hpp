#pragma once

#include <string>

namespace uvmprof::store {

// A file that is written under a temporary name and takes its own only when it is whole.
class OutputFile {
 public:
  // Throws at once if `path` cannot be written, or exists and `overwrite` is false.
  OutputFile(std::string path, bool overwrite);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& temporary_path() const { return temporary_path_; }

  // Where the file is, or will be.
  const std::string& path() const { return path_; }

  // Gives the file its name. If another file took that name meanwhile, a number is added: see path().
  void publish();

 private:
  std::string path_;
  std::string temporary_path_;
  bool overwrite_;
  bool published_ = false;
};

}  // namespace uvmprof::store
