// Never initialises CUDA: ranges may begin before that.
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <thread>

int main() {
  std::printf("%d", nvtxRangePop());
  std::printf(" %d", nvtxRangePushA("outer"));
  for (int step = 0; step < 2; ++step) {
    std::printf(" %d", nvtxRangePushW(L"pas \u00e9\u4e2d\U0001f680"));
    std::printf(" %d", nvtxRangePop());
  }
  std::printf(" %d\n", nvtxRangePop());

  const nvtxRangeId_t transfer = nvtxRangeStartA("transfer");
  std::thread([&] { nvtxRangeEnd(transfer); }).join();

  const nvtxDomainHandle_t solver = nvtxDomainCreateA("solver");
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(solver, "smooth");
  nvtxDomainRangePushEx(solver, &event);
  nvtxRangePushA("never ended");
  nvtxDomainRangePop(solver);
  nvtxMarkA("ignored");
}
