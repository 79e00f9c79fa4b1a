#include "report/output.hpp"

#include <sys/stat.h>

#include <memory>

#include "base/error.hpp"
#include "report/progress.hpp"
#include "store/output_file.hpp"

namespace uvmprof::report {
namespace {

bool same_file(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

std::string write_file(const std::string& path, bool overwrite, const std::string& source,
                       const std::function<void(std::FILE*)>& write) {
  if (same_file(path, source)) throw Error(path + " is the profile itself", "Choose another output file.");
  store::OutputFile file(path, overwrite);
  const Progress progress("Writing " + path);
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.temporary_path().c_str(), "we"),
                                                         std::fclose);
  if (stream) write(stream.get());
  if (!stream || std::ferror(stream.get()) != 0 || std::fclose(stream.release()) != 0) {
    throw Error("cannot write " + path + ": " + errno_text(),
                "Free some space, or choose another output file.");
  }
  file.publish();
  return file.path();
}

}  // namespace uvmprof::report
