#include "store/trust.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "store/named_row.hpp"
#include "store/phrases.hpp"

namespace uvmprof::store {
namespace {

Effect effect_named(std::string_view word) {
  constexpr std::array kWords{"analysis", "crash", "lost", "unproven", "window", "rows", "links"};
  return static_cast<Effect>(std::ranges::find(kWords, word) - kWords.begin());
}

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

Trust::Trust(const Database& profile) {
  constexpr const char* kByKind = R"(
      SELECT kind, effect, event_kind, CAST(total(count) AS INTEGER) AS count, description, remedy,
             substr(replace(group_concat(DISTINCT detail || char(10)), char(10) || ',', '; '), 1, 400) AS detail
      FROM doubts GROUP BY kind, event_kind LIMIT 100)";
  for_each_row(profile.query(kByKind), [this](const NamedRow& row) {
    add({row.text("kind"), effect_named(row.text("effect")), row.text("event_kind"),
         std::max<int64_t>(row.integer("count"), 0), row.text("description"),
         std::string(trimmed(row.text("detail"))), row.text("remedy")});
  });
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

}  // namespace uvmprof::store
