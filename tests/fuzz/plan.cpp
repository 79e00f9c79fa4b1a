// The input is a plan for `try`, which the collector parses inside the user's program.
#include "record/plan.hpp"

#include <cstdlib>

#include "fuzz/fuzz.hpp"

using namespace uvmprof::record;

std::vector<std::string> seeds() {
  return {
      "uvmprof plan 1\r\n# a comment\n"
      "site make kind=allocation calls=2 at=my app+0x1a2b\nsite step kind=launch calls=90 at=anywhere\n"
      "buffer x site=make calls=1 bytes=4096\nread_mostly x offset=0 bytes=4096 site=make calls=1\n"
      "to_gpu x offset=16 bytes=64 site=step calls=1,4-9,20-80/10\n"};
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Plan plan;
  try {
    plan = parse_plan({reinterpret_cast<const char*>(data), size});
  } catch (const std::invalid_argument&) {
    return 0;
  }
  for (const Plan::Hint& hint : plan.hints) {
    const bool in_buffer = hint.offset + hint.bytes <= plan.buffers.at(hint.buffer).bytes;
    if (!in_buffer || hint.calls.count() < 1 || !hint.calls.contains(hint.calls.runs.at(0).first))
      std::abort();
  }
  if (const std::string text = plan_text(plan); plan_text(parse_plan(text)) != text) std::abort();
  return 0;
}
