// Preloaded, these stand in for the driver's device nodes and its file in /proc. The nodes are named memfds.
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "cuda/events.hpp"

#define NEXT(function)                                                                           \
  [] {                                                                                           \
    static const auto next = reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function)); \
    return next;                                                                                 \
  }()

namespace fake {
namespace {

constexpr const char* kNodeNames[] = {"", "fake-uvm", "fake-uvm-mm", "fake-uvm-tools"};

int fail_with(int error) {
  errno = error;
  return -1;
}

Node node_linked_by(std::string_view target) {
  if (!target.starts_with("/memfd:fake-uvm")) return Node::none;
  if (target.starts_with("/memfd:fake-uvm-tools")) return Node::tools;
  return target.starts_with("/memfd:fake-uvm-mm") ? Node::uvm_memory_manager : Node::uvm;
}

int open_version() {
  const std::string text = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  " + settings().driver +
                           "  Release Build\nGCC version:  gcc version 12.2.0\n";
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return -1;
  [[maybe_unused]] const ssize_t written = write(ends[1], text.data(), text.size());
  close(ends[1]);
  return ends[0];
}

int open_path(const char* path, int flags, mode_t mode) {
  const std::string_view name = path;
  if (name == "/proc/driver/nvidia/version") return open_version();
  if (name == "/dev/nvidia-uvm-tools")
    return settings().tools_node ? open_node(Node::tools) : fail_with(ENOENT);
  return NEXT(open)(path, flags, mode);
}

}  // namespace

int open_node(Node node) { return memfd_create(kNodeNames[static_cast<int>(node)], MFD_CLOEXEC); }

Node node_of(int fd) {
  char target[64] = {};
  NEXT(readlink)(("/proc/self/fd/" + std::to_string(fd)).c_str(), target, sizeof target - 1);
  return node_linked_by(target);
}

}  // namespace fake

extern "C" {

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return fake::open_path(path, flags, mode);
}

ssize_t readlink(const char* path, char* target, size_t size) noexcept {
  const ssize_t length = NEXT(readlink)(path, target, size);
  const fake::Node node = fake::node_linked_by({target, length < 0 ? 0 : static_cast<size_t>(length)});
  if (node == fake::Node::none) return length;
  const std::string_view name = node == fake::Node::tools ? "/dev/nvidia-uvm-tools" : "/dev/nvidia-uvm";
  return static_cast<ssize_t>(name.copy(target, size));
}

int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* parameters = va_arg(rest, void*);
  va_end(rest);
  // UVM's requests are small plain numbers.
  const fake::Node node = request < 256 ? fake::node_of(fd) : fake::Node::none;
  if (node == fake::Node::none) return NEXT(ioctl)(fd, request, parameters);
  const int error = fake::handle_request(fd, node, request, parameters);
  return error == 0 ? 0 : fake::fail_with(error);
}

// What the first two become in a fortified build.
int __open_2(const char* path, int flags) { return fake::open_path(path, flags, 0); }
ssize_t __readlink_chk(const char* path, char* target, size_t size, size_t /*room*/) noexcept {
  return readlink(path, target, size);
}
}
