#include "collector/paging/queue_source.hpp"

#include "base/error.hpp"
#include "record/handover.hpp"

namespace uvmprof::collector {

uint32_t QueueSource::start() try {
  reader_.emplace(uvm::own_descriptors(), wanted_kinds(),
                  [this](const record::Buffer& records) { recorder_.add(records); });
  record::send_handover(recorder_.settings(), record::Handed::rings, recorder_.journal().name(),
                        reader_->ring_files());
  is_reading_ = true;
  return reader_->kinds();
} catch (const Error& error) {
  recorder_.fact(record::FactKey::source_note, error.what());
  return 0;
}

void QueueSource::set_window(int64_t /*now_ns*/, bool open) {
  if (is_reading_) reader_->set_window(open);
}

PagingSource::Polled QueueSource::poll() {
  if (!is_reading_) return {};
  const bool has_fatal_fault = reader_->drain();
  is_reading_ = !reader_->has_given_up();
  return {.has_fatal_fault = has_fatal_fault, .has_given_up = !is_reading_};
}

int64_t QueueSource::complete_until(int64_t polled_ns, int64_t /*flushed_ns*/) const {
  return polled_ns - uvm::QueueReader::kLongestDelayNs;
}

void QueueSource::on_gpu_used() {
  if (is_reading_) reader_->read_processors();
}

bool QueueSource::publish_deferred() const {
  // The child of a vfork shares this memory, and is not the process being recorded.
  return is_reading_ && getpid() == owner_ && reader_->publish_deferred();
}

const uvm::Ring* QueueSource::ring_of_cpu_faults() const {
  const bool has_faults = is_reading_ && (reader_->kinds() & record::bit(record::EventKind::cpu_fault)) != 0;
  return has_faults ? &reader_->paging_ring() : nullptr;
}

void QueueSource::finish() {
  if (is_reading_) reader_->finish();
}

}  // namespace uvmprof::collector
