// The collector's messages to uvmprof: the descriptors that let it finish the recording of a process that has
// died, and news of processes that have no journal.
//
// uvmprof listens on two sockets. The one in the journal reaches across network namespaces. An abstract one
// still works when the journal has been deleted or belongs to another user. Anyone can see that one's name,
// which is the first half of `Settings::channel`, so every message begins with the whole of it.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/handles.hpp"
#include "record/settings.hpp"

namespace uvmprof::record {

enum class Handed : char {
  process = 'p',        // its pidfd
  rings = 'r',          // the driver's
  no_journal = 'n',     // it cannot be recorded
  crashed_child = 'c',  // a forked child, which has no journal of its own
  ping = '?',
};

struct Handover {
  Handed what;
  std::string text;  // the process's folder in the journal; for the last three kinds, words for the user
  std::vector<FileDescriptor> files;
};

// False if uvmprof is not listening. It waits only when it has no files to send, and then at most a second.
// Async-signal-safe.
bool send_handover(const Settings& settings, Handed what, std::string_view text,
                   std::span<const int> files = {});

class HandoverListener {
 public:
  explicit HandoverListener(const std::string& journal);

  const std::string& channel() const { return channel_; }
  std::optional<Handover> receive() const;

 private:
  std::string channel_;
  std::array<FileDescriptor, 2> sockets_;
};

}  // namespace uvmprof::record
