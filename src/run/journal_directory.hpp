#pragma once

#include <optional>
#include <string>

namespace uvmprof::run {

// The journal outlives a failure, so that the run can still be recovered.
class JournalDirectory {
 public:
  // Private to the user: in TMPDIR, or the new directory `kept`.
  explicit JournalDirectory(const std::optional<std::string>& kept);

  const std::string& path() const { return path_; }

  // Once the profile is safe, or the program never started. A kept journal stays unless `even_if_kept`.
  void remove(bool even_if_kept = false) const;

 private:
  std::string path_;
  bool kept_;
};

}  // namespace uvmprof::run
