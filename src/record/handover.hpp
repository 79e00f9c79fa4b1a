// The collector hands uvmprof the descriptors that let it finish the recording of a process that has died.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/handles.hpp"

namespace uvmprof::record {

enum class Handed : char { process = 'p', rings = 'r' };

struct Handover {
  Handed what;
  std::string process;  // its folder in the journal
  std::vector<FileDescriptor> files;
};

// Never blocks. A failure costs only the last few milliseconds of a killed process.
void send_handover(const std::string& journal, Handed what, const std::string& process,
                   std::span<const int> files);

FileDescriptor listen_for_handovers(const std::string& journal);
std::optional<Handover> receive_handover(int socket);

}  // namespace uvmprof::record
