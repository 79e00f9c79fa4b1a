// CUPTI's one subscriber, and its queries about handles.
#include <mutex>
#include <set>

#include "cupti/cupti.hpp"

using namespace fake;

struct CUpti_Subscriber_st {
  CUpti_CallbackFunc function = nullptr;
  void* state = nullptr;
  std::set<CUpti_CallbackDomain> domains;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> exceptions;

  bool is_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
    return domains.contains(domain) != exceptions.contains({domain, id});
  }
};

namespace {

struct Cupti final : Activity {
  std::mutex mutex;
  CUpti_Subscriber_st subscriber;

  void callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) override {
    std::unique_lock lock(mutex);
    if (!subscriber.is_enabled(domain, id)) return;
    const auto [function, state] = std::pair(subscriber.function, subscriber.state);
    lock.unlock();
    function(state, domain, id, data);
  }
};

[[maybe_unused]] const bool attached = (tool = &instance<Cupti>()) != nullptr;

template <typename Change>
CUptiResult with_subscriber(Change change) {
  Cupti& cupti = instance<Cupti>();
  const std::lock_guard lock(cupti.mutex);
  if (cupti.subscriber.function == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  change(cupti.subscriber);
  return CUPTI_SUCCESS;
}

template <typename Value>
CUptiResult answer(const char* function, Value* out, Value value) {
  if (failing(function)) return CUPTI_ERROR_UNKNOWN;
  *out = value;
  return CUPTI_SUCCESS;
}

}  // namespace

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc function, void* state) {
  MAY_FAIL();
  Cupti& cupti = instance<Cupti>();
  const std::lock_guard lock(cupti.mutex);
  if (settings().subscribe_error != 0) return static_cast<CUptiResult>(settings().subscribe_error);
  if (settings().cupti_held || cupti.subscriber.function != nullptr)
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *handle = &(cupti.subscriber = {function, state});
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) {
  MAY_FAIL();
  return with_subscriber([](auto& subscriber) { subscriber = {}; });
}

CUptiResult cuptiFinalize() {
  stop_activity();
  with_subscriber([](auto& subscriber) { subscriber = {}; });
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle /*handle*/,
                              CUpti_CallbackDomain domain) {
  MAY_FAIL();
  return with_subscriber([&](auto& subscriber) {
    std::erase_if(subscriber.exceptions, [&](const auto& callback) { return callback.first == domain; });
    subscriber.domains.erase(domain);
    if (enable != 0) subscriber.domains.insert(domain);
  });
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  MAY_FAIL();
  return with_subscriber([&](auto& subscriber) {
    subscriber.exceptions.erase({domain, id});
    if (subscriber.is_enabled(domain, id) != (enable != 0)) subscriber.exceptions.emplace(domain, id);
  });
}

CUptiResult cuptiGetCallbackState(uint32_t* enabled, CUpti_SubscriberHandle /*handle*/,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  MAY_FAIL();
  return with_subscriber([&](auto& subscriber) { *enabled = subscriber.is_enabled(domain, id); });
}

// Knows one call that a tool would want to mute.
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  const bool known = domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent;
  return known ? answer(__func__, name, "cuCtxGetCurrent") : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** name) {
  return answer(
      __func__, name,
      result == CUPTI_ERROR_INVALID_OPERATION ? "CUPTI_ERROR_INVALID_OPERATION" : "CUPTI_ERROR_UNKNOWN");
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  return answer(
      __func__, version,
      static_cast<uint32_t>(settings().cupti_version != 0 ? settings().cupti_version : CUPTI_API_VERSION));
}
CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) { return answer(__func__, id, context->id); }
CUptiResult cuptiGetGraphExecId(CUgraphExec graph, uint32_t* id) { return answer(__func__, id, graph->id); }
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) { return answer(__func__, id, node->id); }

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t* id) {
  return answer(__func__, id, static_cast<uint32_t>(context->device));
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t /*per_thread*/, uint32_t* id) {
  if (stream != nullptr && context != nullptr && stream->context != context)
    return CUPTI_ERROR_INVALID_STREAM;
  return answer(__func__, id, (stream == nullptr ? context->legacy_stream : stream)->id);
}
