// Each library that uses NVTX loads the one that NVTX_INJECTION64_PATH names, and hands it a table of
// functions to fill. Doing that here, not through CUPTI, keeps ranges when another tool holds CUPTI.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "collector/annotations/annotations.hpp"
#include "collector/utf8.hpp"

namespace uvmprof::collector {
namespace {

// The handle of a domain or of a registered string points at its text.
using Handle = const std::string*;

std::string text_of(const char* text) { return std::string(text_or_empty(text)); }

std::string text_of(const wchar_t* text) {
  std::string utf8;
  for (; text != nullptr && *text != 0; ++text) append_utf8(utf8, static_cast<uint32_t>(*text));
  return utf8;
}

std::string text_of(const nvtxEventAttributes_t* event) {
  if (event == nullptr) return {};
  if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) return text_of(event->message.ascii);
  if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) return text_of(event->message.unicode);
  const auto registered = reinterpret_cast<Handle>(event->message.registered);
  return event->messageType == NVTX_MESSAGE_TYPE_REGISTERED && registered != nullptr ? *registered : "";
}

template <typename Message>
std::string range_name(Handle domain, const Message* message) {
  return domain == nullptr ? text_of(message) : *domain + ":" + text_of(message);
}

template <typename Character>
Handle create_domain(const Character* name) {
  Handle handle = nullptr;
  annotate([&](ThreadState& thread) {
    NvtxTexts& registered = thread.collector.nvtx_texts;
    const std::lock_guard lock(registered.mutex);
    handle = &*registered.texts.insert(text_of(name)).first;
  });
  return handle;
}

template <typename Character>
Handle register_string(Handle /*domain*/, const Character* text) {
  return create_domain(text);
}

template <typename Message>
int push_in(Handle domain, const Message* message) {
  int depth = NVTX_NO_PUSH_POP_TRACKING;
  annotate([&](ThreadState& thread) { depth = thread.ranges.push(domain, range_name(domain, message)); });
  return depth;
}

int pop_in(Handle domain) {
  int depth = NVTX_NO_PUSH_POP_TRACKING;
  annotate([&](ThreadState& thread) { depth = thread.ranges.pop(domain); });
  return depth;
}

template <typename Message>
nvtxRangeId_t start_in(Handle domain, const Message* message) {
  nvtxRangeId_t id = 0;
  annotate([&](ThreadState& thread) { id = thread.ranges.start(range_name(domain, message)); });
  return id;
}

void end_in(Handle /*domain*/, nvtxRangeId_t id) {
  if (id != 0) annotate([&](ThreadState& thread) { thread.ranges.end(id); });
}

template <auto function, typename... Arguments>
auto in_default_domain(Arguments... arguments) {
  return function(nullptr, arguments...);
}

// NVTX ignores the calls whose entries are left alone.
class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &entries_, &last_id_) == 0) entries_ = nullptr;
  }

  template <typename Function>
  void set(unsigned id, Function* function) {
    if (entries_ == nullptr || id > last_id_ || entries_[id] == nullptr) return;
    *entries_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable entries_ = nullptr;
  unsigned last_id_ = 0;
};

template <typename Message>
void set_range_calls(FunctionTable& table, unsigned push_id, unsigned start_id) {
  table.set(push_id, in_default_domain<push_in<Message>, const Message*>);
  table.set(start_id, in_default_domain<start_in<Message>, const Message*>);
}

void fill_tables(const NvtxExportTableCallbacks& callbacks) {
  FunctionTable core(callbacks, NVTX_CB_MODULE_CORE);
  set_range_calls<char>(core, NVTX_CBID_CORE_RangePushA, NVTX_CBID_CORE_RangeStartA);
  set_range_calls<wchar_t>(core, NVTX_CBID_CORE_RangePushW, NVTX_CBID_CORE_RangeStartW);
  set_range_calls<nvtxEventAttributes_t>(core, NVTX_CBID_CORE_RangePushEx, NVTX_CBID_CORE_RangeStartEx);
  core.set(NVTX_CBID_CORE_RangePop, in_default_domain<pop_in>);
  core.set(NVTX_CBID_CORE_RangeEnd, in_default_domain<end_in, nvtxRangeId_t>);

  FunctionTable domains(callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push_in<nvtxEventAttributes_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, start_in<nvtxEventAttributes_t>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end_in);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, create_domain<char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, create_domain<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>);
}

}  // namespace
}  // namespace uvmprof::collector

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  uvmprof::collector::fill_tables(*callbacks);
  return 1;
}
