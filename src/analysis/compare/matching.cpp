// Entries are paired in passes, from the strongest likeness to the weakest; each pass sees only what is left.
// Equal statements in one function are told apart by their order, or else by how far their neighbours moved.
#include "analysis/compare/matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

namespace uvmprof::analysis::compare {
namespace {

template <typename... Parts>
std::string key(const Parts&... parts) {
  return (fmt::format("{}\n", parts) + ...);
}

std::string statement(const Entry& entry) {
  std::string text = entry.identity.source;
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

int64_t allocated_bytes(const Entry& entry) {
  return entry.values[metric_index("allocated_bytes")].value_or(Spread{}).median;
}

// Entries with the same key are alike. An empty key takes no part.
using Likeness = std::string (*)(const Entry&);

std::string unchanged(const Entry& entry) {
  const Identity& it = entry.identity;
  return key(it.name, it.file, it.function, statement(entry), it.size_mib);
}

constexpr Likeness kWeakerLikenesses[] = {
    // The statement was edited, or the sources could be read in only one run.
    [](const Entry& entry) {
      const Identity& it = entry.identity;
      return it.name.empty() ? "" : key(it.name, it.file, it.function);
    },
    // Its function was renamed.
    [](const Entry& entry) {
      const Identity& it = entry.identity;
      return it.source.empty() ? "" : key(it.name, it.file, statement(entry));
    },
    // It moved to another file, or a kernel's parameters changed.
    [](const Entry& entry) {
      return entry.identity.name.empty() ? "" : key(short_name(entry.identity.name));
    },
    [](const Entry& entry) {
      const Identity& it = entry.identity;
      return it.function.empty() || it.source.empty() ? "" : key(it.function, statement(entry));
    },
    // It was rewritten in place.
    [](const Entry& entry) {
      const Identity& it = entry.identity;
      return it.line == 0 ? "" : key(it.file, it.function, it.line, allocated_bytes(entry));
    },
    // A variable was renamed and moved, but kept its function and size.
    [](const Entry& entry) {
      const Identity& it = entry.identity;
      return it.function.empty() || allocated_bytes(entry) == 0 ? ""
                                                                : key(it.function, allocated_bytes(entry));
    },
};

class Pairing {
 public:
  Pairing(std::vector<const Entry*> known, std::vector<const Entry*> added)
      : known_(std::move(known)), added_(std::move(added)), partners_(known_.size()) {
    const std::vector<Group> groups = group_by(unchanged);
    for (const Group& group : groups) {
      if (group.known.size() != group.added.size()) continue;
      for (size_t index = 0; index < group.known.size(); ++index)
        pair(group.known[index], group.added[index]);
    }
    for (const Group& group : groups) {
      if (group.known.size() != group.added.size()) pair_by_shift(group);
    }
    for (const Likeness likeness : kWeakerLikenesses) {
      for (const Group& group : group_by(likeness)) {
        if (group.known.size() == 1 && group.added.size() == 1) pair(group.known[0], group.added[0]);
      }
    }
  }

  const Entry* partner_of(size_t known) const { return partners_[known]; }
  // Null where an entry was paired.
  const std::vector<const Entry*>& unpaired() const { return added_; }

 private:
  // Positions in known_ and added_, in line order.
  struct Group {
    std::vector<size_t> known;
    std::vector<size_t> added;
  };

  std::vector<Group> group_by(Likeness likeness) const {
    std::map<std::pair<Scope, std::string>, Group> by_key;
    const auto add = [&](const Entry& entry, size_t index, std::vector<size_t> Group::*side) {
      if (std::string text = likeness(entry); !text.empty())
        (by_key[{entry.scope, std::move(text)}].*side).push_back(index);
    };
    for (size_t index = 0; index < known_.size(); ++index) {
      if (partners_[index] == nullptr) add(*known_[index], index, &Group::known);
    }
    for (size_t index = 0; index < added_.size(); ++index) {
      if (added_[index] != nullptr) add(*added_[index], index, &Group::added);
    }
    std::vector<Group> groups;
    for (auto& [text, group] : by_key) {
      std::ranges::stable_sort(group.known, {}, [&](size_t index) { return known_[index]->identity.line; });
      std::ranges::stable_sort(group.added, {}, [&](size_t index) { return added_[index]->identity.line; });
      groups.push_back(std::move(group));
    }
    return groups;
  }

  void pair(size_t known, size_t added) {
    partners_[known] = std::exchange(added_[added], nullptr);
    const Identity& before = known_[known]->identity;
    shifts_[before.file][before.line] = partners_[known]->identity.line - before.line;
  }

  // Where that line would be if it had moved as far as the nearest paired line above it, or else below.
  int64_t expected_line(const Identity& identity) {
    const std::map<int64_t, int64_t>& shifts = shifts_[identity.file];
    if (shifts.empty()) return identity.line;
    const auto below = shifts.upper_bound(identity.line);
    return identity.line + (below == shifts.begin() ? below : std::prev(below))->second;
  }

  // Gives each entry of the smaller side the nearest of the other.
  void pair_by_shift(const Group& group) {
    std::multimap<int64_t, size_t> known;
    std::multimap<int64_t, size_t> added;
    for (const size_t index : group.known) known.emplace(expected_line(known_[index]->identity), index);
    for (const size_t index : group.added) added.emplace(added_[index]->identity.line, index);
    const bool fewer_known = known.size() < added.size();
    auto& others = fewer_known ? added : known;
    for (const auto& [line, index] : fewer_known ? known : added) {
      auto nearest = others.lower_bound(line);
      if (nearest == others.end() ||
          (nearest != others.begin() && line - std::prev(nearest)->first < nearest->first - line)) {
        --nearest;
      }
      fewer_known ? pair(index, nearest->second) : pair(nearest->second, index);
      others.erase(nearest);
    }
  }

  std::vector<const Entry*> known_;
  std::vector<const Entry*> added_;
  std::vector<const Entry*> partners_;                        // of known_
  std::map<std::string, std::map<int64_t, int64_t>> shifts_;  // by file and line
};

}  // namespace

std::vector<Match> match_entries(std::span<const Figures* const> profiles) {
  std::vector<Match> matches;
  for (size_t profile = 0; profile < profiles.size(); ++profile) {
    std::vector<const Entry*> known;
    std::vector<const Entry*> added;
    for (const Match& match : matches) known.push_back(*std::ranges::find_if(match, std::identity()));
    for (const Entry& entry : profiles[profile]->entries) added.push_back(&entry);

    const Pairing pairing(std::move(known), std::move(added));
    for (size_t index = 0; index < matches.size(); ++index)
      matches[index][profile] = pairing.partner_of(index);
    for (const Entry* entry : pairing.unpaired()) {
      if (entry != nullptr) matches.emplace_back(profiles.size())[profile] = entry;
    }
  }
  return matches;
}

}  // namespace uvmprof::analysis::compare
