// What the fake libcuda tells the fake CUPTI.
#pragma once

#include <cupti.h>

#include <atomic>
#include <memory>

#include "cuda/events.hpp"
#include "cuda/streams.hpp"

namespace fake {

class Tool {
 public:
  virtual void callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) = 0;
  virtual void queued(const std::shared_ptr<Work>& work) = 0;
  virtual void variable(const char* name, uint64_t address, uint64_t bytes, const Context& context) = 0;
  virtual bool wants(const Event& event) = 0;
  virtual void paging(const Event& event) = 0;

 protected:
  ~Tool() = default;
};

// Null until CUPTI is loaded.
extern std::atomic<Tool*> tool;

// False until the injection library has been initialised.
extern std::atomic<bool> driver_ready;

}  // namespace fake
