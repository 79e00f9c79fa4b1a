#include "report/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/terminal.hpp"

namespace uvmprof::report {

using namespace std::chrono_literals;

Progress::Progress(std::string label, int64_t total, std::FILE* stream)
    : label_(std::move(label)), total_(total), stream_(stream) {
  if (Terminal(stream_).width() != Terminal::kUnlimited) next_draw_ = start_ + 1s;
}

Progress::~Progress() {
  if (drawn_width_ > 0) std::fprintf(stream_, "\r%*s\r", static_cast<int>(drawn_width_), "");
  std::fflush(stream_);
}

void Progress::update(int64_t done) {
  constexpr int kBarWidth = 30;
  const Clock::time_point now = Clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + 100ms;

  std::string text = fmt::format("{} {} s", label_, (now - start_) / 1s);
  if (total_ > 0) {
    const double share = std::clamp(static_cast<double>(done) / static_cast<double>(total_), 0.0, 1.0);
    const std::string bar(static_cast<size_t>(share * kBarWidth), '#');
    text = fmt::format("{} [{:<{}}] {:3.0f}%", label_, bar, kBarWidth, share * 100);
  }
  text = clipped(printable(text), Terminal(stream_).width() - 1);
  drawn_width_ = std::max(drawn_width_, text_width(text));
  std::fprintf(stream_, "\r%s", text.c_str());
  std::fflush(stream_);
}

}  // namespace uvmprof::report
