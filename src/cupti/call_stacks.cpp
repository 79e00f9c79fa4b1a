// Unwinding takes microseconds and a launch can spare tens of nanoseconds, so each stack is unwound once.
//
// From a given stack pointer, a return address fixes the size of its frame and so where the next return
// address is stored. The stacks seen so far form a radix tree in which each node says which stack slots to
// read; following it costs one load a frame. A stack whose return addresses are not where the unwinder
// says (a signal frame, another architecture) is unwound every time.
#include "cupti/call_stacks.hpp"

#include <unwind.h>

#include <algorithm>
#include <deque>
#include <map>
#include <vector>

#include "cupti/modules.hpp"
#include "cupti/python/script_stack.hpp"
#include "cupti/recorder.hpp"

namespace uvmprof::cupti {
namespace {

constexpr size_t kMostFrames = 64;
constexpr size_t kMostNodes = 1 << 15;
constexpr size_t kMostKnownStacks = 1 << 16;

struct Frame {
  uint64_t return_address;
  const uint64_t* slot;

  bool operator==(const Frame&) const = default;
};

struct Node {
  std::vector<Frame> shared;            // by all the stacks that come through here
  const uint64_t* next_slot = nullptr;  // where they part; null if there is one, whose answer this is
  uint32_t answer = 0;
  std::vector<std::pair<uint64_t, Node*>> callers;  // sorted by return address

  auto position(uint64_t return_address) {
    return std::lower_bound(callers.begin(), callers.end(), return_address,
                            [](const auto& caller, uint64_t address) { return caller.first < address; });
  }

  Node* caller(uint64_t return_address) {
    const auto found = position(return_address);
    return found != callers.end() && found->first == return_address ? found->second : nullptr;
  }
};

struct ThreadStacks {
  Node by_stack_pointer;
  std::deque<Node> nodes;

  Node& extend(Node& node, uint64_t key) {
    if (Node* known = node.caller(key)) return *known;
    return *node.callers.emplace(node.position(key), key, &nodes.emplace_back())->second;
  }
};

struct KnownStacks {
  std::mutex mutex;
  std::map<std::vector<uint64_t>, record::StackId> ids;
};

// Slots belong to other frames, which a sanitizer would call out of bounds.
__attribute__((no_sanitize("address", "thread"))) uint64_t read_slot(const uint64_t* slot) { return *slot; }

bool is_on_stack(const std::vector<Frame>& frames) {
  return std::ranges::all_of(
      frames, [](const Frame& frame) { return read_slot(frame.slot) == frame.return_address; });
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
        const Frame frame{_Unwind_GetIP(context),
                          reinterpret_cast<const uint64_t*>(_Unwind_GetCFA(context)) - 1};
        if (frame.return_address != 0 && frame.slot >= walk.base) walk.frames.push_back(frame);
        return walk.frames.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
  return std::move(walk.frames);
}

record::StackId journal_stack(const std::vector<uint64_t>& addresses) {
  record_new_modules();
  KnownStacks& known = process_state<KnownStacks>();
  const std::lock_guard lock(known.mutex);
  if (known.ids.size() == kMostKnownStacks) known.ids.clear();
  const auto [entry, is_new] = known.ids.try_emplace(addresses);
  if (is_new) {
    entry->second = recorder().next_stack_id();
    recorder().add(record::Stack{.id = entry->second}, addresses);
  }
  return entry->second;
}

// Makes a node part after its first `kept` frames.
void split(ThreadStacks& stacks, Node& node, size_t kept) {
  Node rest = std::exchange(node, {});
  const auto parting = rest.shared.begin() + static_cast<ptrdiff_t>(kept);
  node = {.shared = {rest.shared.begin(), parting}, .next_slot = parting->slot};
  Node& branch = stacks.extend(node, parting->return_address);
  rest.shared.erase(rest.shared.begin(), parting + 1);
  branch = std::move(rest);
}

void remember(ThreadStacks& stacks, const uint64_t* base, std::span<const Frame> frames, uint32_t answer) {
  if (stacks.nodes.size() > kMostNodes) stacks = {};
  Node* node = &stacks.extend(stacks.by_stack_pointer, reinterpret_cast<uint64_t>(base));
  for (;;) {
    const size_t same = std::ranges::mismatch(frames, node->shared).in1 - frames.begin();
    if (same < node->shared.size()) split(stacks, *node, same);
    // Either the node is new, or a frame uses alloca and what was learnt beyond it no longer holds.
    if (same == frames.size() || node->next_slot != frames[same].slot) break;
    node = &stacks.extend(*node, frames[same].return_address);
    frames = frames.subspan(same + 1);
  }
  *node = {.shared = {frames.begin(), frames.end()}, .answer = answer};
}

// Each type of question has a tree of its own.
template <typename Question>
__attribute__((noinline)) uint32_t answer_for_stack(const Question& ask) {
  struct Stacks : ThreadStacks {};
  const auto* base = static_cast<const uint64_t*>(__builtin_frame_address(0));
  ThreadStacks& stacks = thread_state<Stacks>();
  for (Node* node = stacks.by_stack_pointer.caller(reinterpret_cast<uint64_t>(base));
       node != nullptr && is_on_stack(node->shared); node = node->caller(read_slot(node->next_slot))) {
    if (node->next_slot == nullptr) return node->answer;
  }

  const std::vector<Frame> frames = unwind(base);
  std::vector<uint64_t> addresses;
  for (const Frame& frame : frames) addresses.push_back(frame.return_address);
  const auto answer = static_cast<uint32_t>(ask(addresses));
  if (is_on_stack(frames)) remember(stacks, base, frames, answer);
  return answer;
}

}  // namespace

record::StackId current_stack() {
  return python::with_script_frames(static_cast<record::StackId>(answer_for_stack(journal_stack)));
}

uint32_t cached_by_stack(const std::function<uint32_t(std::span<const uint64_t>)>& ask) {
  return answer_for_stack(ask);
}

}  // namespace uvmprof::cupti
