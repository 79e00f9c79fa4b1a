#include "collector/stacks/stack_cache.hpp"

#include <unwind.h>

#include <algorithm>
#include <deque>
#include <span>
#include <utility>
#include <vector>

namespace uvmprof::collector {
namespace {

constexpr size_t kMostFrames = 64;
constexpr size_t kMostNodes = 1 << 15;

struct Word {
  uint64_t value;
  const uint64_t* slot;

  bool operator==(const Word&) const = default;
};

struct Frame {
  Word return_address;  // into this frame's function; the frame lies above its slot
  uint64_t frame_pointer;
};

struct Node {
  std::vector<Word> shared;             // by all the stacks below this node
  const uint64_t* next_slot = nullptr;  // where they differ; null in a leaf, which has the answer
  uint32_t answer = 0;
  std::vector<std::pair<uint64_t, Node*>> callers;  // sorted by the value there

  auto position(uint64_t value) {
    return std::lower_bound(callers.begin(), callers.end(), value,
                            [](const auto& caller, uint64_t wanted) { return caller.first < wanted; });
  }

  Node* caller(uint64_t value) {
    const auto found = position(value);
    return found != callers.end() && found->first == value ? found->second : nullptr;
  }
};

struct RadixTree {
  Node by_stack_pointer;
  std::deque<Node> nodes;

  Node& extend(Node& node, uint64_t key) {
    if (Node* known = node.caller(key)) return *known;
    return *node.callers.emplace(node.position(key), key, &nodes.emplace_back())->second;
  }
};

// Slots belong to other frames, which a sanitizer would call out of bounds.
__attribute__((no_sanitize("address", "thread"))) uint64_t read_slot(const uint64_t* slot) { return *slot; }

bool is_on_stack(const std::vector<Word>& words) {
  return std::ranges::all_of(words, [](const Word& word) { return read_slot(word.slot) == word.value; });
}

uint64_t frame_pointer([[maybe_unused]] _Unwind_Context* context) {
#ifdef __x86_64__
  constexpr int kRbp = 6;
  return _Unwind_GetGR(context, kRbp);
#else
  return 0;
#endif
}

// The frames above `base`, which is inside the frame of the function that asks.
std::vector<Frame> unwind(const uint64_t* base) {
  struct Walk {
    const uint64_t* base;
    std::vector<Frame> frames;
  } walk{base};
  walk.frames.reserve(kMostFrames);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* state) {
        Walk& walk = *static_cast<Walk*>(state);
        const Word word{_Unwind_GetIP(context),
                        reinterpret_cast<const uint64_t*>(_Unwind_GetCFA(context)) - 1};
        if (word.value != 0 && word.slot >= walk.base) walk.frames.push_back({word, frame_pointer(context)});
        return walk.frames.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
  return std::move(walk.frames);
}

// Where the last frame's pointer is kept: near the top of the first frame inside it that has another value.
const uint64_t* saved_frame_pointer(const uint64_t* base, std::span<const Frame> frames) {
  constexpr ptrdiff_t kMostSavedRegisters = 16;
  const uint64_t pointer = frames.back().frame_pointer;
  size_t caller = frames.size() - 1;
  while (caller > 0 && frames[caller - 1].frame_pointer == pointer) --caller;
  const uint64_t* top = frames[caller].return_address.slot;
  const uint64_t* bottom = caller > 0 ? frames[caller - 1].return_address.slot : base;
  for (const uint64_t* slot = top - 1; slot >= bottom && top - slot <= kMostSavedRegisters; --slot) {
    if (read_slot(slot) == pointer) return slot;
  }
  return nullptr;
}

// The words that show a stack to be this one, each found through those before it; or none.
std::vector<Word> identifying_words(const uint64_t* base, std::span<const Frame> frames) {
  std::vector<Word> words;
  for (size_t index = 0; index < frames.size(); ++index) {
    const Word& return_address = frames[index].return_address;
    if (read_slot(return_address.slot) != return_address.value) return {};
    if (index > 0 && frames[index - 1].frame_pointer == reinterpret_cast<uint64_t>(return_address.slot - 1)) {
      words.push_back({frames[index - 1].frame_pointer, saved_frame_pointer(base, frames.first(index))});
      if (words.back().slot == nullptr) return {};
    }
    words.push_back(return_address);
  }
  return words;
}

// Splits a node after its first `kept` words.
void split(RadixTree& tree, Node& node, size_t kept) {
  Node rest = std::exchange(node, {});
  const auto parting = rest.shared.begin() + static_cast<ptrdiff_t>(kept);
  node = {.shared = {rest.shared.begin(), parting}, .next_slot = parting->slot};
  Node& branch = tree.extend(node, parting->value);
  rest.shared.erase(rest.shared.begin(), parting + 1);
  branch = std::move(rest);
}

void remember(RadixTree& tree, const uint64_t* base, std::span<const Word> words, uint32_t answer) {
  if (tree.nodes.size() > kMostNodes) tree = {};
  Node* node = &tree.extend(tree.by_stack_pointer, reinterpret_cast<uint64_t>(base));
  for (;;) {
    const size_t same = std::ranges::mismatch(words, node->shared).in1 - words.begin();
    if (same < node->shared.size()) split(tree, *node, same);
    // Either the node is new, or other code has been loaded there and what was learnt no longer holds.
    if (same == words.size() || node->next_slot != words[same].slot) break;
    node = &tree.extend(*node, words[same].value);
    words = words.subspan(same + 1);
  }
  *node = {.shared = {words.begin(), words.end()}, .answer = answer};
}

}  // namespace

struct StackCache::Tree : RadixTree {};

StackCache::StackCache(Question question) : question_(std::move(question)), tree_(std::make_unique<Tree>()) {}

StackCache::~StackCache() = default;

__attribute__((noinline)) uint32_t StackCache::answer() {
  const auto* base = static_cast<const uint64_t*>(__builtin_frame_address(0));
  for (Node* node = tree_->by_stack_pointer.caller(reinterpret_cast<uint64_t>(base));
       node != nullptr && is_on_stack(node->shared); node = node->caller(read_slot(node->next_slot))) {
    if (node->next_slot == nullptr) return node->answer;
  }

  const std::vector<Frame> frames = unwind(base);
  std::vector<uint64_t> addresses;
  for (const Frame& frame : frames) addresses.push_back(frame.return_address.value);
  const uint32_t found = question_(addresses);
  if (const std::vector<Word> words = identifying_words(base, frames); !words.empty())
    remember(*tree_, base, words, found);
  return found;
}

}  // namespace uvmprof::collector
