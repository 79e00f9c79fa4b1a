#include "record/journal_writer.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <numeric>

#include "base/files.hpp"
#include "record/clock.hpp"

namespace uvmprof::record {
namespace {

constexpr size_t kFirstSegmentBytes = size_t{64} << 10;

FileDescriptor create_file(const std::string& path, size_t bytes) {
  FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || reserve_file(file.get(), bytes)) return file;
  unlink(path.c_str());
  return {};
}

}  // namespace

bool reserve_file(int fd, size_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) return false;
  int error = 0;
  do {
    error = posix_fallocate(fd, 0, static_cast<off_t>(bytes));
  } while (error == EINTR);
  return error == 0;
}

std::unique_ptr<JournalWriter> JournalWriter::create(const std::string& journal) {
  auto writer = std::make_unique<JournalWriter>();
  // exec keeps the pid, so the time is part of the name. It comes first to sort folders by age.
  const std::string time = std::to_string(now_ns());
  writer->name_ = std::string(19 - time.size(), '0') + time + "-" + std::to_string(getpid());
  writer->folder_ = journal + "/" + writer->name_;
  if (mkdir(writer->folder_.c_str(), 0700) != 0) return nullptr;

  const auto lock = [](const FileDescriptor& file, int command, int byte) {
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(file.get(), command, &range) == 0;
  };
  const std::string path = writer->folder_ + "/" + kStatusFile;
  if (const FileDescriptor file = create_file(path, sizeof(Status))) {
    lock(file, F_OFD_SETLK, kLastingLockByte);
    writer->status_ = Mapping(file.get(), sizeof(Status), PROT_READ | PROT_WRITE);
  }
  if (!writer->status_) return nullptr;
  // A forked child would otherwise keep that lock.
  madvise(writer->status_.data(), sizeof(Status), MADV_DONTFORK);
  writer->status_file_ = FileDescriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!lock(writer->status_file_, F_SETLK, kPromptLockByte)) return nullptr;
  writer->status().magic = kJournalMagic;
  return writer;
}

void JournalWriter::add(const Buffer& records) {
  if (records.empty()) return;
  const std::lock_guard lock(mutex_);
  if (std::byte* out = reserve(records.size())) {
    std::memcpy(out, records.bytes().data(), records.size());
    commit(records.size());
  } else {
    for_each_record(records.bytes(), [this](View) { ++status().lost_records; });
  }
}

uint64_t JournalWriter::spare_bytes() {
  while (!unread_bytes_.empty() &&
         access(segment_path(folder_, segments_ - unread_bytes_.size()).c_str(), F_OK) != 0) {
    unread_bytes_.pop_front();
  }
  const uint64_t used = std::reduce(unread_bytes_.begin(), unread_bytes_.end());
  return std::max(fair_share_of_disk(folder_, used), used) - used;
}

Mapping JournalWriter::create_segment(size_t least_bytes) {
  const uint64_t spare = spare_bytes();
  // On a small disk, several small segments let uvmprof take one away while the next fills.
  const size_t bytes = std::max(
      std::clamp(std::min(4 * last_segment_bytes_, spare / 4), kFirstSegmentBytes, kLargestSegmentBytes),
      least_bytes);
  if (bytes > spare) return {};
  const FileDescriptor file = create_file(segment_path(folder_, segments_), bytes);
  Mapping segment(file.get(), bytes, PROT_READ | PROT_WRITE);
  if (!segment) return {};
  reinterpret_cast<SegmentHeader*>(segment.data())->magic = kJournalMagic;
  last_segment_bytes_ = bytes;
  unread_bytes_.push_back(bytes);
  ++segments_;
  return segment;
}

void JournalWriter::prepare_next_segment() {
  {
    const std::lock_guard lock(mutex_);
    if (stopped_ || used_bytes_ < segment_.size() / 4) return;
  }
  const std::lock_guard lock(spare_mutex_);
  if (spare_) return;
  spare_ = create_segment(0);
  const size_t page_bytes = getpagesize();
  for (size_t offset = page_bytes; offset < spare_.size(); offset += page_bytes) {
    *static_cast<volatile std::byte*>(spare_.data() + offset) = {};
  }
}

bool JournalWriter::open_next_segment(size_t record_bytes) {
  const std::lock_guard lock(spare_mutex_);
  const size_t least_bytes = sizeof(SegmentHeader) + record_bytes;
  // A spare that is too small for this record stays in the sequence, empty.
  while (!stopped_) {
    Mapping next = spare_ ? std::exchange(spare_, {}) : create_segment(least_bytes);
    // It never resumes: records after a gap would refer to definitions lost in it, and be linked wrongly.
    stopped_ = !next;
    if (segment_ && next) header().sealed.store(1, std::memory_order_release);
    segment_ = std::move(next);
    used_bytes_ = sizeof(SegmentHeader);
    if (segment_.size() >= least_bytes) return true;
  }
  return false;
}

}  // namespace uvmprof::record
