#include "profile/trust.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/words.hpp"

namespace uvmprof::profile {
namespace {

template <typename Predicate>
const Doubt* first_of(const std::vector<Doubt>& doubts, Predicate fits) {
  const auto found = std::ranges::find_if(doubts, fits);
  return found == doubts.end() ? nullptr : &*found;
}

}  // namespace

std::string Doubt::sentence() const {
  const std::string& which = detail.empty() ? event_kind : detail;
  if (count == 0) return capitalized(description) + (which.empty() ? "" : ": " + which) + ".";
  return fmt::format("{}: {}{}.", capitalized(description), count_text(count),
                     which.empty() ? "" : " (" + which + ")");
}

Trust::Trust(const store::Database& profile) {
  constexpr const char* kByKind = R"(
      SELECT kind, effect, event_kind, max(CAST(total(count) AS INTEGER), 0) AS count, description, remedy,
             substr(replace(group_concat(DISTINCT detail || char(10)), char(10) || ',', '; '), 1, 400) AS detail
      FROM doubts GROUP BY kind, event_kind LIMIT 100)";
  for (Doubt& doubt : store::rows<Doubt>(profile, kByKind)) {
    doubt.detail = std::string(trimmed(doubt.detail));
    add(doubt);
  }
}

std::vector<Doubt> Trust::grouped() const {
  std::vector<Doubt> groups;
  for (const Doubt& doubt : doubts_) {
    if (groups.empty() || groups.back().kind != doubt.kind) {
      groups.push_back(doubt);
      if (doubt.detail.empty()) groups.back().detail = doubt.event_kind;
    } else {
      groups.back().count += std::min(doubt.count, INT64_MAX - groups.back().count);
      groups.back().detail += ", " + doubt.event_kind;
    }
  }
  return groups;
}

void Trust::add(Doubt doubt) {
  const auto place = std::ranges::upper_bound(doubts_, doubt.effect, {}, &Doubt::effect);
  doubts_.insert(place, std::move(doubt));
}

void Trust::accept_windows() {
  std::erase_if(doubts_, [](const Doubt& doubt) { return doubt.effect == Effect::window; });
}

const Doubt* Trust::find(Effect effect) const {
  return first_of(doubts_, [&](const Doubt& doubt) { return doubt.effect == effect; });
}

const Doubt* Trust::find(std::string_view kind) const {
  return first_of(doubts_, [&](const Doubt& doubt) { return doubt.kind == kind; });
}

const Doubt* Trust::against_counting(std::string_view event_kinds) const {
  return first_of(doubts_, [&](const Doubt& doubt) {
    // Allocations are recorded outside windows too.
    if (doubt.effect == Effect::window) return event_kinds != "allocation";
    return (doubt.effect == Effect::lost || doubt.effect == Effect::unproven) &&
           (doubt.event_kind.empty() ||
            fmt::format(" {} ", event_kinds).find(" " + doubt.event_kind + " ") != std::string::npos);
  });
}

}  // namespace uvmprof::profile
