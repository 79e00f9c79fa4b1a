#include "run/journal_directory.hpp"

#include <sys/stat.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"

namespace uvmprof::run {

JournalDirectory::JournalDirectory(const std::optional<std::string>& kept) : kept_(kept.has_value()) {
  const std::string folder = temporary_directory();
  // Absolute, because the program may change its directory.
  path_ =
      std::filesystem::absolute(kept.value_or(folder + "/uvmprof-" + std::to_string(getpid()) + "-XXXXXX"));
  if (kept && mkdir(path_.c_str(), 0700) != 0) {
    throw Error("cannot make the journal " + *kept + ": " + errno_text(), "Name a new directory.");
  }
  if (!kept && mkdtemp(path_.data()) == nullptr) {
    throw Error("cannot make a journal in " + folder + ": " + errno_text(),
                "Point TMPDIR at a writable local disk.");
  }
}

void JournalDirectory::remove(bool even_if_kept) const {
  std::error_code ignored;
  if (!kept_ || even_if_kept) std::filesystem::remove_all(path_, ignored);
}

}  // namespace uvmprof::run
