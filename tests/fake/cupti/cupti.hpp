#pragma once

#include "cuda/tool.hpp"

// Where FAKE_CUDA's `fail` can name the function.
#define MAY_FAIL() \
  if (fake::failing(__func__)) return CUPTI_ERROR_UNKNOWN

namespace fake {

// The half of CUPTI that fills activity buffers.
class Activity : public Tool {
 public:
  void queued(const std::shared_ptr<Work>& work) override;
  void variable(const char* name, uint64_t address, uint64_t bytes, const Context& context) override;
  bool wants(const Event& event) override;
  void paging(const Event& event) override;

 protected:
  ~Activity() = default;
};

void stop_activity();

}  // namespace fake
