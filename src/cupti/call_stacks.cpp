// Unwinding takes microseconds and a launch can spare tens of nanoseconds, so each stack is unwound once.
//
// From a given stack pointer, a return address fixes the size of its frame and so where the next return
// address is stored. The stacks seen so far form a prefix tree in which each node says which stack slot to
// read next; following it costs one load a frame. A stack whose return addresses are not where the unwinder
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
constexpr size_t kMostNodes = 1 << 18;
constexpr size_t kMostKnownStacks = 1 << 16;

struct Frame {
  uint64_t return_address;
  const uint64_t* slot;
};

struct Node {
  const uint64_t* next_slot = nullptr;  // null at the outermost frame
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
  // The latest answer and the path to it, which is checked first: its loads do not wait for each other.
  const uint64_t* last_base = nullptr;
  uint32_t last_answer = 0;
  std::vector<Frame> last_path;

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

void remember(ThreadStacks& stacks, const uint64_t* base, std::span<const Frame> frames, uint32_t answer) {
  for (const Frame& frame : frames) {
    if (read_slot(frame.slot) != frame.return_address) return;
  }
  if (stacks.nodes.size() > kMostNodes) stacks = {};
  Node* node = &stacks.extend(stacks.by_stack_pointer, reinterpret_cast<uint64_t>(base));
  for (const Frame& frame : frames) {
    // A frame that uses alloca has no fixed size: what was learnt beyond it no longer holds.
    if (node->next_slot != frame.slot) *node = {.next_slot = frame.slot};
    node = &stacks.extend(*node, frame.return_address);
  }
  *node = {.answer = answer};
}

// Each type of question has a tree of its own.
template <typename Question>
__attribute__((noinline)) uint32_t answer_for_stack(const Question& ask) {
  struct Stacks : ThreadStacks {};
  const auto* base = static_cast<const uint64_t*>(__builtin_frame_address(0));
  ThreadStacks& stacks = thread_state<Stacks>();
  const auto is_unchanged = [](const Frame& frame) { return read_slot(frame.slot) == frame.return_address; };
  if (base == stacks.last_base &&
      std::all_of(stacks.last_path.begin(), stacks.last_path.end(), is_unchanged)) {
    return stacks.last_answer;
  }
  stacks.last_path.clear();
  Node* node = stacks.by_stack_pointer.caller(reinterpret_cast<uint64_t>(base));
  while (node != nullptr && node->next_slot != nullptr) {
    node = node->caller(
        stacks.last_path.emplace_back(Frame{read_slot(node->next_slot), node->next_slot}).return_address);
  }
  stacks.last_base = node != nullptr ? base : nullptr;
  if (node != nullptr) return stacks.last_answer = node->answer;

  const std::vector<Frame> frames = unwind(base);
  std::vector<uint64_t> addresses;
  for (const Frame& frame : frames) addresses.push_back(frame.return_address);
  const auto answer = static_cast<uint32_t>(ask(addresses));
  remember(stacks, base, frames, answer);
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
