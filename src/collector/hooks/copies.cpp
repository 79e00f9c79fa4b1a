// Copies, memsets and prefetches. CUPTI's records of them have no addresses, so the call's are taken.
#include "collector/collector.hpp"
#include "collector/hooks/advice.hpp"
#include "collector/hooks/failures.hpp"
#include "collector/hooks/launches.hpp"
#include "collector/hooks/locations.hpp"
#include "collector/hooks/waits.hpp"

namespace uvmprof::collector {
namespace {

using record::LaunchKind;
using record::Work;

// Past this, a batch of copies is one launch whose addresses are not known.
constexpr size_t kMostCopiesListed = 256;

// CUPTI has no record of a prefetch, or of a value that a stream reads or writes.
void launch(Call& call, CUstream stream, Work work, bool is_timed = true) {
  work.name = api_name(call);
  record_launch(call, stream, work, {.executions = is_timed ? 1U : 0U});
}

template <typename Copy>
uint64_t destination_of(const Copy& copy) {
  if constexpr (requires { copy.dst; }) return copy.dst;
  if constexpr (requires { copy.dstDevice; }) return copy.dstDevice;
  if constexpr (requires { copy.dstHost; }) return address_of(copy.dstHost);
  return 0;  // an array
}

template <typename Copy>
uint64_t source_of(const Copy& copy) {
  if constexpr (requires { copy.src; }) return copy.src;
  if constexpr (requires { copy.srcDevice; }) return copy.srcDevice;
  if constexpr (requires { copy.srcHost; }) return address_of(copy.srcHost);
  return 0;
}

uint64_t side_address(CUmemorytype type, const void* host, CUdeviceptr device, uint64_t offset) {
  if (type == CU_MEMORYTYPE_ARRAY) return 0;
  return (type == CU_MEMORYTYPE_HOST ? address_of(host) : device) + offset;
}

// A strided copy is described by the larger of the two spans that it covers.
template <typename Copy>
Work describe_strided(const Copy& copy) {
  uint64_t source_row = copy.srcY;
  uint64_t destination_row = copy.dstY;
  uint64_t source_rows = copy.Height;
  uint64_t destination_rows = copy.Height;
  if constexpr (requires { copy.Depth; }) {
    source_row += copy.srcZ * copy.srcHeight;
    destination_row += copy.dstZ * copy.dstHeight;
    source_rows = strided_bytes(copy.Height, copy.srcHeight, copy.Depth);
    destination_rows = strided_bytes(copy.Height, copy.dstHeight, copy.Depth);
  }
  return {.address = side_address(copy.dstMemoryType, copy.dstHost, copy.dstDevice,
                                  destination_row * copy.dstPitch + copy.dstXInBytes),
          .source = side_address(copy.srcMemoryType, copy.srcHost, copy.srcDevice,
                                 source_row * copy.srcPitch + copy.srcXInBytes),
          .bytes = std::max(strided_bytes(copy.WidthInBytes, copy.srcPitch, source_rows),
                            strided_bytes(copy.WidthInBytes, copy.dstPitch, destination_rows)),
          .kind = LaunchKind::memcpy};
}

template <typename Parameters>
struct Copy {
  static void entry(Call& call) {
    const auto& copy = call.parameters<Parameters>();
    Work work{.kind = LaunchKind::memcpy};
    if constexpr (requires { copy.pCopy; }) {
      if (copy.pCopy != nullptr) work = describe_strided(*copy.pCopy);
    } else if constexpr (requires { copy.ByteCount; }) {
      work = {.address = destination_of(copy),
              .source = source_of(copy),
              .bytes = copy.ByteCount,
              .kind = work.kind};
    }
    call.arguments = {{"destination", work.address}, {"source", work.source}, {"bytes", work.bytes}};
    launch(call, stream_of(copy), work);
  }

  static void success(Call& call) {
    const auto& copy = call.parameters<Parameters>();
    if constexpr (!requires { copy.hStream; }) {
      record_outcome(call, record::Outcome::returned);
      // Of the blocking copies, only one to the host is promised to have waited for the stream.
      if constexpr (requires { copy.dstHost; }) record_wait(call, stream_id(call, nullptr));
    }
  }
};

template <typename Parameters>
struct CopyBatch {
  static void entry(Call& call) {
    const auto& batch = call.parameters<Parameters>();
    if (!batch.dsts || !batch.srcs || !batch.sizes || batch.count > kMostCopiesListed)
      return launch(call, batch.hStream, {.kind = LaunchKind::memcpy});
    for (size_t index = 0; index < batch.count; ++index) {
      launch(call, batch.hStream,
             {.address = batch.dsts[index],
              .source = batch.srcs[index],
              .bytes = batch.sizes[index],
              .kind = LaunchKind::memcpy});
    }
  }
};

// The host may be polling the value, and so learn that earlier work has finished.
void write_value(Call& call, CUstream stream, uint64_t address, uint64_t bytes) {
  launch(call, stream, {.address = address, .bytes = bytes, .kind = LaunchKind::memset}, false);
  record_possible_wait(call);
}

void await_value(Call& call, CUstream stream, uint64_t address, uint64_t bytes) {
  launch(call, stream, {.source = address, .bytes = bytes, .kind = LaunchKind::memcpy}, false);
}

template <typename Parameters>
struct WriteValue {
  static void entry(Call& call) {
    const auto& write = call.parameters<Parameters>();
    write_value(call, write.stream, write.addr, sizeof write.value);
  }
};

template <typename Parameters>
struct AwaitValue {
  static void entry(Call& call) {
    const auto& wait = call.parameters<Parameters>();
    await_value(call, wait.stream, wait.addr, sizeof wait.value);
  }
};

template <typename Parameters>
struct ValueBatch {
  static void entry(Call& call) {
    const auto& batch = call.parameters<Parameters>();
    for (const CUstreamBatchMemOpParams& step :
         std::span(batch.paramArray, batch.paramArray ? batch.count : 0)) {
      switch (step.operation) {
        case CU_STREAM_MEM_OP_WRITE_VALUE_32:
          write_value(call, batch.stream, step.writeValue.address, 4);
          break;
        case CU_STREAM_MEM_OP_WRITE_VALUE_64:
          write_value(call, batch.stream, step.writeValue.address, 8);
          break;
        case CU_STREAM_MEM_OP_WAIT_VALUE_32:
          await_value(call, batch.stream, step.waitValue.address, 4);
          break;
        case CU_STREAM_MEM_OP_WAIT_VALUE_64:
          await_value(call, batch.stream, step.waitValue.address, 8);
          break;
        default: break;
      }
    }
  }
};

template <typename Parameters>
struct Memset {
  static void entry(Call& call) {
    const auto& set = call.parameters<Parameters>();
    uint64_t bytes = 1;
    if constexpr (requires { set.us; }) bytes = 2;
    if constexpr (requires { set.ui; }) bytes = 4;
    if constexpr (requires { set.N; }) {
      bytes *= set.N;
    } else {
      bytes = strided_bytes(bytes * set.Width, set.dstPitch, set.Height);
    }
    call.arguments = {{"destination", set.dstDevice}, {"bytes", bytes}};
    launch(call, stream_of(set), {.address = set.dstDevice, .bytes = bytes, .kind = LaunchKind::memset});
  }
};

void prefetch(Call& call, CUstream stream, uint64_t address, uint64_t bytes, int32_t device) {
  launch(call, stream,
         {.address = address, .bytes = bytes, .destination = device, .kind = LaunchKind::prefetch}, false);
}

template <typename Parameters>
struct Prefetch {
  static void entry(Call& call) {
    const auto& range = call.parameters<Parameters>();
    const int32_t device = device_named_by(range);
    call.arguments = {
        {"address", range.devPtr}, {"bytes", range.count}, {"device", static_cast<uint64_t>(device)}};
    prefetch(call, range.hStream, range.devPtr, range.count, device);
  }
};

// If it fails, CUDA does not say for which range, so none is blamed.
template <typename Parameters>
struct PrefetchBatch {
  static void entry(Call& call) {
    const auto& batch = call.parameters<Parameters>();
    if (!batch.dptrs || !batch.sizes || !batch.prefetchLocs || !batch.prefetchLocIdxs ||
        !batch.numPrefetchLocs)
      return;
    size_t location = 0;
    for (size_t index = 0; index < batch.count; ++index) {
      if (location + 1 < batch.numPrefetchLocs && batch.prefetchLocIdxs[location + 1] <= index) ++location;
      prefetch(call, batch.hStream, batch.dptrs[index], batch.sizes[index],
               device_of(batch.prefetchLocs[location]));
    }
  }
};

template <typename Parameters>
struct DiscardAndPrefetchBatch {
  static void entry(Call& call) {
    const int64_t entry_ns = record::now_ns();
    PrefetchBatch<Parameters>::entry(call);
    call.entry_ns = entry_ns;  // the discards come first
  }

  static void success(Call& call) {
    const auto& batch = call.parameters<Parameters>();
    record_discards(call, {batch.dptrs, batch.count}, batch.sizes, call.entry_ns);
  }
};

}  // namespace

Work describe_copy(const CUDA_MEMCPY3D& copy) { return describe_strided(copy); }

void add_copy_hooks(HookTable& hooks) {
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyAsync, ptsz, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyPeer, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyPeerAsync, ptsz, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyHtoD_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyHtoDAsync_v2, ptsz, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyDtoH_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyDtoHAsync_v2, ptsz, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyDtoD_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyDtoDAsync_v2, ptsz, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyHtoA_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyHtoAAsync_v2, ptsz, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyAtoH_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyAtoHAsync_v2, ptsz, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyDtoA_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpyAtoD_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy2D_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy2DUnaligned_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy2DAsync_v2, ptsz, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy3D_v2, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy3DAsync_v2, ptsz, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy3DPeer, ptds, Copy);
  UVMPROF_HOOK_BOTH(hooks, cuMemcpy3DPeerAsync, ptsz, Copy);
  hooks.add_newer<newer::MemcpyWithAttributes, Copy>();
  hooks.add_newer<newer::MemcpyBatch12, CopyBatch>();
  hooks.add_newer<newer::MemcpyBatch, CopyBatch>();
  // The addresses of these are not read.
  hooks.add_newer<newer::Memcpy3DWithAttributes, Copy>();
  hooks.add_newer<newer::Memcpy3DBatch12, Copy>();
  hooks.add_newer<newer::Memcpy3DBatch, Copy>();
  hooks.add_newer<newer::MemBatchDecompress, Copy>();

  UVMPROF_HOOK_BOTH(hooks, cuMemsetD8_v2, ptds, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD16_v2, ptds, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD32_v2, ptds, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD8Async, ptsz, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD16Async, ptsz, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD32Async, ptsz, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD2D8_v2, ptds, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD2D16_v2, ptds, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD2D32_v2, ptds, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD2D8Async, ptsz, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD2D16Async, ptsz, Memset);
  UVMPROF_HOOK_BOTH(hooks, cuMemsetD2D32Async, ptsz, Memset);

  UVMPROF_HOOK_BOTH(hooks, cuMemPrefetchAsync, ptsz, Prefetch);
  UVMPROF_HOOK_BOTH(hooks, cuMemPrefetchAsync_v2, ptsz, Prefetch);
  hooks.add_newer<newer::MemPrefetchBatch, PrefetchBatch>();
  hooks.add_newer<newer::MemDiscardAndPrefetchBatch, DiscardAndPrefetchBatch>();

  UVMPROF_HOOK_BOTH(hooks, cuStreamWriteValue32, ptsz, WriteValue);
  UVMPROF_HOOK_BOTH(hooks, cuStreamWriteValue64, ptsz, WriteValue);
  UVMPROF_HOOK_BOTH(hooks, cuStreamWriteValue32_v2, ptsz, WriteValue);
  UVMPROF_HOOK_BOTH(hooks, cuStreamWriteValue64_v2, ptsz, WriteValue);
  UVMPROF_HOOK_BOTH(hooks, cuStreamWaitValue32, ptsz, AwaitValue);
  UVMPROF_HOOK_BOTH(hooks, cuStreamWaitValue64, ptsz, AwaitValue);
  UVMPROF_HOOK_BOTH(hooks, cuStreamWaitValue32_v2, ptsz, AwaitValue);
  UVMPROF_HOOK_BOTH(hooks, cuStreamWaitValue64_v2, ptsz, AwaitValue);
  UVMPROF_HOOK_BOTH(hooks, cuStreamBatchMemOp, ptsz, ValueBatch);
  UVMPROF_HOOK_BOTH(hooks, cuStreamBatchMemOp_v2, ptsz, ValueBatch);
}

}  // namespace uvmprof::collector
