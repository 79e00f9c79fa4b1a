#include "record/handover.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdio>
#include <cstring>

#include "record/journal_format.hpp"

namespace uvmprof::record {
namespace {

constexpr size_t kMostFiles = 4;

// A socket's path is limited to about 100 bytes, so it is reached through a descriptor of its directory.
struct Endpoint {
  explicit Endpoint(const std::string& journal)
      : directory(open(journal.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
        socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    std::snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", directory.get(),
                  kHandoverSocket);
  }

  FileDescriptor directory;
  FileDescriptor socket;
  sockaddr_un address{.sun_family = AF_UNIX};
};

struct alignas(cmsghdr) Control {
  char bytes[CMSG_SPACE(kMostFiles * sizeof(int))];
};

}  // namespace

void send_handover(const std::string& journal, Handed what, const std::string& process,
                   std::span<const int> files) {
  Endpoint endpoint(journal);
  std::string text = static_cast<char>(what) + process;
  iovec body{text.data(), text.size()};
  Control control{};
  msghdr message{.msg_name = &endpoint.address,
                 .msg_namelen = sizeof endpoint.address,
                 .msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = &control,
                 .msg_controllen = CMSG_SPACE(files.size_bytes())};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_len = CMSG_LEN(files.size_bytes());
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), files.data(), files.size_bytes());
  sendmsg(endpoint.socket.get(), &message, MSG_NOSIGNAL);
}

FileDescriptor listen_for_handovers(const std::string& journal) {
  Endpoint endpoint(journal);
  if (bind(endpoint.socket.get(), reinterpret_cast<sockaddr*>(&endpoint.address), sizeof endpoint.address) !=
      0) {
    return {};
  }
  return std::move(endpoint.socket);
}

std::optional<Handover> receive_handover(int socket) {
  char text[128];
  iovec body{text, sizeof text};
  Control control{};
  msghdr message{
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  const ssize_t length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
  if (length < 1) return std::nullopt;

  Handover handover{static_cast<Handed>(text[0]), std::string(text + 1, length - 1)};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    for (size_t offset = 0; CMSG_LEN(offset) < rights->cmsg_len; offset += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights) + offset, sizeof fd);
      handover.files.emplace_back(fd);
    }
  }
  return handover;
}

}  // namespace uvmprof::record
