#include "record/handover.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <charconv>
#include <cstring>
#include <random>

#include "record/journal_format.hpp"

namespace uvmprof::record {
namespace {

constexpr size_t kMostFiles = 4;
constexpr size_t kLongestText = 512;
constexpr size_t kChannelLetters = 48;

FileDescriptor new_socket() { return FileDescriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)); }

// A socket's path is limited to about 100 bytes, so it is reached through a descriptor of its directory.
sockaddr_un address_in(const FileDescriptor& journal) {
  sockaddr_un address{.sun_family = AF_UNIX};
  char* end = stpcpy(address.sun_path, "/proc/self/fd/");
  end = std::to_chars(end, end + 16, journal.get()).ptr;
  stpcpy(stpcpy(end, "/"), kHandoverSocket);
  return address;
}

sockaddr_un abstract_address(std::string_view channel) {
  sockaddr_un address{.sun_family = AF_UNIX};
  channel.copy(stpcpy(address.sun_path + 1, "uvmprof-"), kChannelLetters / 2);
  return address;
}

FileDescriptor open_folder(const std::string& path) {
  return FileDescriptor(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

FileDescriptor listen_at(const sockaddr_un& address) {
  FileDescriptor listener = new_socket();
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return listener;
}

struct alignas(cmsghdr) Control {
  char bytes[CMSG_SPACE(kMostFiles * sizeof(int))];
};

std::vector<FileDescriptor> files_in(const msghdr& message) {
  std::vector<FileDescriptor> files;
  const cmsghdr* rights = CMSG_FIRSTHDR(&message);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return files;
  for (size_t offset = 0; CMSG_LEN(offset) < rights->cmsg_len; offset += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights) + offset, sizeof fd);
    files.emplace_back(fd);
  }
  return files;
}

}  // namespace

bool send_handover(const Settings& settings, Handed what, std::string_view text, std::span<const int> files) {
  iovec parts[] = {{const_cast<char*>(settings.channel.data()), settings.channel.size()},
                   {&what, 1},
                   {const_cast<char*>(text.data()), std::min(text.size(), kLongestText)}};
  Control control{};
  msghdr message{.msg_namelen = sizeof(sockaddr_un), .msg_iov = parts, .msg_iovlen = std::size(parts)};
  if (!files.empty()) {
    message.msg_control = &control;
    message.msg_controllen = CMSG_SPACE(files.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(files.size_bytes());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), files.data(), files.size_bytes());
  }
  const FileDescriptor sender = new_socket();
  const timeval longest_wait{.tv_sec = 1};
  setsockopt(sender.get(), SOL_SOCKET, SO_SNDTIMEO, &longest_wait, sizeof longest_wait);
  const FileDescriptor journal = open_folder(settings.journal);
  for (sockaddr_un address : {abstract_address(settings.channel), address_in(journal)}) {
    message.msg_name = &address;
    if (sendmsg(sender.get(), &message, MSG_NOSIGNAL | (files.empty() ? 0 : MSG_DONTWAIT)) >= 0) return true;
    // Trying the other socket now could put this message ahead of an earlier one.
    if (errno == EAGAIN) break;
  }
  return false;
}

HandoverListener::HandoverListener(const std::string& journal) {
  std::random_device random;
  while (channel_.size() < kChannelLetters) channel_ += static_cast<char>('a' + random() % 26);
  sockets_ = {listen_at(abstract_address(channel_)), listen_at(address_in(open_folder(journal)))};
}

std::optional<Handover> HandoverListener::receive() const {
  char bytes[kChannelLetters + 1 + kLongestText];
  iovec body{bytes, sizeof bytes};
  for (const FileDescriptor& socket : sockets_) {
    for (;;) {
      Control control{};
      msghdr message{
          .msg_iov = &body, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
      const ssize_t length = recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
      if (length < 0) break;
      std::vector<FileDescriptor> files = files_in(message);
      const std::string_view text(bytes, length);
      if (text.size() <= kChannelLetters || !text.starts_with(channel_)) continue;
      return Handover{static_cast<Handed>(text[kChannelLetters]),
                      std::string(text.substr(kChannelLetters + 1)), std::move(files)};
    }
  }
  return std::nullopt;
}

}  // namespace uvmprof::record
