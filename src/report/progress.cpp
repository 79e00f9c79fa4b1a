#include "report/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "report/terminal.hpp"

namespace uvmprof::report {
namespace {

using namespace std::chrono_literals;

// The one line that all steps share.
struct Line {
  std::mutex mutex;
  std::vector<const Progress*> steps;  // those that have appeared, outermost first
  size_t width = 0;

  void draw(std::string text, std::FILE* stream) {
    text = clipped(printable(text), Terminal(stream).width() - 1);
    width = std::max(width, text_width(text));
    std::fprintf(stream, "\r%s%*s", text.c_str(), static_cast<int>(width - text_width(text)), "");
    std::fflush(stream);
  }

  void erase(std::FILE* stream) {
    std::fprintf(stream, "\r%*s\r", static_cast<int>(std::exchange(width, 0)), "");
    std::fflush(stream);
  }
};

}  // namespace

Progress::Progress(std::string label, int64_t total, std::FILE* stream)
    : label_(std::move(label)), total_(total), stream_(stream) {
  if (Terminal(stream_).width() == Terminal::kUnlimited) return;
  drawer_ = std::thread(&Progress::draw_until, this, ended_.get_future());
}

Progress::~Progress() {
  if (!drawer_.joinable()) return;
  ended_.set_value();
  drawer_.join();
}

std::string Progress::text() const {
  constexpr int kBarWidth = 30;
  if (total_ <= 0) return fmt::format("{} {} s", label_, (Clock::now() - start_) / 1s);
  const double share = std::clamp(static_cast<double>(done_) / static_cast<double>(total_), 0.0, 1.0);
  const std::string bar(static_cast<size_t>(share * kBarWidth), '#');
  return fmt::format("{} [{:<{}}] {:3.0f}%", label_, bar, kBarWidth, share * 100);
}

void Progress::draw_until(const std::future<void>& ended) const {
  static Line line;
  if (ended.wait_until(start_ + 1s) == std::future_status::ready) return;
  std::unique_lock lock(line.mutex);
  line.steps.insert(std::ranges::upper_bound(line.steps, start_, {}, &Progress::start_), this);
  for (bool is_over = false; !is_over; lock.lock()) {
    if (line.steps.back() == this) line.draw(text(), stream_);
    lock.unlock();
    is_over = ended.wait_for(100ms) == std::future_status::ready;
  }
  std::erase(line.steps, this);
  line.erase(stream_);
}

}  // namespace uvmprof::report
