#include "store/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>
#include <random>

#include "base/error.hpp"
#include "base/handles.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"

namespace uvmprof::store {
namespace {

[[noreturn]] void cannot_write(const std::string& path, const std::string& cause) {
  throw Error(fmt::format("cannot write {}: {}", path, cause), "Choose another output file.");
}

bool rename_unless_taken(const std::string& from, const std::string& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  // Network file systems lack that flag, but have hard links.
  return errno == EINVAL && link(from.c_str(), to.c_str()) == 0 && unlink(from.c_str()) == 0;
}

// "out.2.db" for "out.db", so that *.db still finds it.
std::string numbered_path(std::string_view path, int number) {
  const std::string_view name = base_name(path);
  size_t dot = name.ends_with(".uvmprof.db") ? name.rfind(".uvmprof.db") : name.rfind('.');
  if (dot == 0 || dot == std::string_view::npos) dot = name.size();
  return fmt::format("{}.{}{}", path.substr(0, path.size() - name.size() + dot), number, name.substr(dot));
}

}  // namespace

OutputFile::OutputFile(std::string path, bool overwrite) : path_(std::move(path)), overwrite_(overwrite) {
  if (path_.empty()) throw Error("the output file's name is empty", "Name a file.");
  struct stat status {};
  if (lstat(path_.c_str(), &status) == 0) {
    if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
      cannot_write(path_, S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
    }
    if (!overwrite)
      throw Error(path_ + " already exists", "Choose another name, or add --force to replace it.");
  }
  temporary_path_ = fmt::format("{}.partial-{:08x}", path_, std::random_device()());
  if (!FileDescriptor(open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))) {
    cannot_write(path_, errno_text());
  }
}

OutputFile::~OutputFile() {
  if (!published_) unlink(temporary_path_.c_str());
}

void OutputFile::publish() {
  if (overwrite_) {
    if (std::rename(temporary_path_.c_str(), path_.c_str()) != 0) cannot_write(path_, errno_text());
  } else {
    const std::string wanted = path_;
    for (int number = 2; !rename_unless_taken(temporary_path_, path_); ++number) {
      if (errno != EEXIST) cannot_write(path_, errno_text());
      path_ = numbered_path(wanted, number);
    }
  }
  published_ = true;
}

}  // namespace uvmprof::store
