#include "record/journal_writer.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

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

  writer->status_file_ = create_file(writer->folder_ + "/" + kStatusFile, sizeof(Status));
  struct flock whole_file = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(writer->status_file_.get(), F_SETLK, &whole_file) != 0) return nullptr;
  writer->status_ = Mapping(writer->status_file_.get(), sizeof(Status), PROT_READ | PROT_WRITE);
  if (!writer->status_) return nullptr;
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

Mapping JournalWriter::create_segment(size_t least_bytes) {
  const size_t bytes =
      std::max(std::clamp(4 * last_segment_bytes_, kFirstSegmentBytes, kLargestSegmentBytes), least_bytes);
  const FileDescriptor file = create_file(segment_path(folder_, segments_), bytes);
  Mapping segment(file.get(), bytes, PROT_READ | PROT_WRITE);
  if (!segment) return {};
  reinterpret_cast<SegmentHeader*>(segment.data())->magic = kJournalMagic;
  last_segment_bytes_ = bytes;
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
    // For good: records after a gap would refer to definitions lost in it, and be linked wrongly.
    stopped_ = !next;
    if (segment_ && next) header().sealed.store(1, std::memory_order_release);
    segment_ = std::move(next);
    used_bytes_ = sizeof(SegmentHeader);
    if (segment_.size() >= least_bytes) return true;
  }
  return false;
}

}  // namespace uvmprof::record
