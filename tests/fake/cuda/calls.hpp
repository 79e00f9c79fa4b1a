// The frame around each CUDA call: initialisation on first use, the current context and CUPTI's callbacks.
#pragma once

#include "cuda/allocations.hpp"
#include "cuda/tool.hpp"

namespace fake {

struct Call {
  CUpti_CallbackDomain domain;
  CUpti_CallbackId id;
  const char* name;
  const void* parameters;
  const char* symbol = nullptr;

  // A driver call, in the primary context of the thread's device. A dead context returns its error instead.
  CUresult run(const std::function<CUresult(Context&)>& body) const;

  // A runtime call, made of driver calls.
  cudaError_t wrap(const std::function<CUresult()>& body) const;

  CUresult trace(Context* context, const std::function<CUresult()>& body) const;
};

// Lasts to the end of the full expression.
template <typename Parameters>
const void* address_of(const Parameters& parameters) {
  return &parameters;
}

CUresult initialize();
Context& current_context();
Stream& resolve(Context& context, CUstream handle);
void notify(CUpti_CallbackId id, Context* context, void* descriptor = nullptr);
std::shared_ptr<Work> new_work(Work::Kind kind, std::function<void()> body);

}  // namespace fake

#define DRIVER_CALL(name, ...) \
  fake::Call { CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name, __VA_ARGS__ }
#define RUNTIME_CALL(name, version, ...) \
  fake::Call { CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name##_##version, #name, __VA_ARGS__ }
#define DRIVER(name, ...) DRIVER_CALL(name, fake::address_of(name##_params{__VA_ARGS__}))
#define RUNTIME(name, version, ...) \
  RUNTIME_CALL(name, version, fake::address_of(name##_##version##_params{__VA_ARGS__}))
