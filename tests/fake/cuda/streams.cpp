#include "cuda/streams.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "cuda/tool.hpp"

namespace fake {
namespace {

struct Streams {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Stream> all;
  uint64_t enqueued = 0;
};

// The legacy stream and the blocking streams wait for each other's earlier work.
bool waits_for(const Stream& stream, const Stream& other) {
  const Stream* legacy = stream.context->legacy_stream;
  return &stream == &other || (stream.context == other.context && stream.blocking && other.blocking &&
                               (&stream == legacy || &other == legacy));
}

template <typename Matters>
bool has_work_before(const Streams& streams, uint64_t order, Matters matters) {
  return std::any_of(streams.all.begin(), streams.all.end(), [&](const Stream& other) {
    return !other.queue.empty() && other.queue.front()->order < order && matters(other);
  });
}

void run(Work& work) {
  const Context& context = *work.stream->context;
  if (context.error != CUDA_SUCCESS) return;
  running_work = &work;
  work.start_ns = now_ns();
  std::exchange(work.body, {})();
  if (context.error == CUDA_SUCCESS) work.end_ns = now_ns();
}

[[noreturn]] void serve(Stream* stream) {
  Streams& streams = instance<Streams>();
  for (std::unique_lock lock(streams.mutex);;) {
    streams.changed.wait(lock, [&] {
      return !stream->queue.empty() &&
             !has_work_before(streams, stream->queue.front()->order,
                              [&](const Stream& other) { return waits_for(*stream, other); });
    });
    Work& work = *stream->queue.front();
    lock.unlock();
    run(work);
    lock.lock();
    stream->queue.pop_front();
    streams.changed.notify_all();
  }
}

}  // namespace

thread_local Work* running_work = nullptr;

Stream* create_stream(Context& context, bool blocking) {
  constexpr uint32_t kFirstId = 7;
  Streams& streams = instance<Streams>();
  const std::lock_guard lock(streams.mutex);
  const auto id = static_cast<uint32_t>(kFirstId + streams.all.size());
  Stream* stream = &streams.all.emplace_back(Stream{id, &context, blocking});
  std::thread(serve, stream).detach();
  return stream;
}

void enqueue(Stream& stream, const std::shared_ptr<Work>& work) {
  constexpr size_t kLongestQueue = 1024;
  work->stream = &stream;
  if (Tool* listener = tool) listener->queued(work);
  Streams& streams = instance<Streams>();
  std::unique_lock lock(streams.mutex);
  streams.changed.wait(lock, [&] { return stream.queue.size() < kLongestQueue; });
  work->order = streams.enqueued++;
  stream.has_unsynchronized_kernel |= work->kind == Work::Kind::kernel;
  stream.queue.push_back(work);
  streams.changed.notify_all();
}

bool is_idle(const Stream& stream) {
  Streams& streams = instance<Streams>();
  const std::lock_guard lock(streams.mutex);
  return !has_work_before(streams, streams.enqueued,
                          [&](const Stream& other) { return waits_for(stream, other); });
}

CUresult synchronize(Context& context, Stream* stream) {
  Streams& streams = instance<Streams>();
  std::unique_lock lock(streams.mutex);
  const auto matters = [&](const Stream& other) {
    return stream == nullptr ? other.context == &context : waits_for(*stream, other);
  };
  streams.changed.wait(lock,
                       [&, order = streams.enqueued] { return !has_work_before(streams, order, matters); });
  for (Stream& other : streams.all) other.has_unsynchronized_kernel &= !matters(other);
  return context.error;
}

bool has_unsynchronized_kernel() {
  Streams& streams = instance<Streams>();
  const std::lock_guard lock(streams.mutex);
  return std::any_of(streams.all.begin(), streams.all.end(),
                     [](const Stream& stream) { return stream.has_unsynchronized_kernel; });
}

}  // namespace fake
