// The hooks, driven as an interposer would drive them: with no CUPTI and no driver.
#include <gtest/gtest.h>

#include "collector/collector.hpp"
#include "collector/hooks/dispatch.hpp"
#include "collector/hooks/driver_calls.hpp"
#include "run/segments.hpp"
#include "support/scratch.hpp"

namespace uvmprof::collector {
namespace {

template <typename Handle>
Handle handle(uintptr_t number) {
  return reinterpret_cast<Handle>(number);
}

// A handle's number is its value.
struct PlainNumbers final : CallSource {
  std::optional<uint32_t> context_id(CUcontext context) override { return address_of(context); }
  std::optional<int32_t> device_of(CUcontext /*context*/) override { return 3; }
  std::optional<uint32_t> stream_id(CUcontext /*context*/, CUstream stream) override {
    return address_of(stream);
  }
  std::optional<uint32_t> graph_id(CUgraphExec graph) override { return address_of(graph); }
  std::optional<uint64_t> node_id(CUgraphNode node) override { return address_of(node); }
  void on_context_lost() override { ++lost_contexts; }

  int lost_contexts = 0;
};

constexpr uint32_t kContext = 5;
constexpr uint32_t kStream = 40;
const cuLaunchKernel_params kLaunch{.gridDimX = 8, .hStream = handle<CUstream>(kStream)};

struct Hooks : testing::Test {
  Hooks() { collector.call_source.reset(source); }

  // `during` is what the driver does inside the call.
  template <typename Parameters>
  void call(
      CallId id, const Parameters& parameters, CUresult result = CUDA_SUCCESS,
      const std::function<void()>& during = [] {}) {
    const ApiCall api{.id = id,
                      .function = "cuFunction_v2",
                      .parameters = &parameters,
                      .context = handle<CUcontext>(kContext),
                      .context_id = kContext,
                      .correlation = ++calls};
    enter_driver_call(thread, api);
    during();
    exit_driver_call(thread, api, result);
  }

  template <typename Record>
  std::vector<Record> all() const {
    std::vector<Record> found;
    run::SegmentReader reader(journal.path() + "/" + collector.recorder.journal().name());
    record::for_each_record(reader.read(), [&](record::View view) {
      if (const auto* record = view.as<Record>()) found.push_back(*record);
    });
    return found;
  }

  test::Scratch journal;
  Collector collector{{}, record::JournalWriter::create(journal.path())};
  ThreadState thread{collector};
  PlainNumbers* source = new PlainNumbers();
  uint32_t calls = 0;
};

TEST_F(Hooks, JournalAnAllocationALaunchAWaitAndAFree) {
  CUdeviceptr address = 0;
  call(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, cuMemAlloc_v2_params{&address, 4096}, CUDA_SUCCESS,
       [&] { address = 0x7000; });
  call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, kLaunch);
  call(CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, cuStreamSynchronize_params{kLaunch.hStream});
  call(CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, cuMemFree_v2_params{address});

  const record::Allocate made = all<record::Allocate>().at(0);
  EXPECT_EQ(std::tuple(made.address, made.bytes, made.context, made.device),
            std::tuple(0x7000, 4096, kContext, 3));
  const record::Launch launch = all<record::Launch>().at(0);
  EXPECT_EQ(std::tuple(launch.work.grid[0], launch.stream, launch.correlation), std::tuple(8, kStream, 2));
  EXPECT_NE(launch.work.stack, made.stack);
  EXPECT_EQ(all<record::Synchronize>().at(0).stream, kStream);
  EXPECT_EQ(all<record::Free>().at(0).address, address);
}

TEST_F(Hooks, PutALaunchInTheContextThatOwnsItsStream) {
  collector.streams.add(kLaunch.hStream, handle<CUcontext>(9));
  call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, kLaunch);
  collector.streams.forget(kLaunch.hStream);
  call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, kLaunch);
  EXPECT_EQ(all<record::Launch>().at(0).context, 9);
  EXPECT_EQ(all<record::Launch>().at(1).context, kContext);
}

TEST_F(Hooks, TellTheSourceOfTheFirstFatalError) {
  call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, kLaunch, CUDA_ERROR_ILLEGAL_ADDRESS);
  call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, kLaunch, CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(all<record::Execution>().at(0).outcome, record::Outcome::rejected);
  EXPECT_EQ(all<record::CallFailed>().at(1).correlation, 2);
  EXPECT_EQ(source->lost_contexts, 1);
}

TEST_F(Hooks, NoteWhereANodeIsCapturedEvenAfterAFailedInstantiation) {
  call(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags_params{},
       CUDA_ERROR_INVALID_VALUE);
  auto* node = handle<CUgraphNode>(70);
  call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, kLaunch, CUDA_SUCCESS,
       [&] { on_node_created(thread.call, node); });
  EXPECT_EQ(all<record::Execution>().at(0).outcome, record::Outcome::captured);
  EXPECT_TRUE(collector.graphs.made_at.contains(node));
}

TEST(StackCache, AsksItsOwnQuestionOnceForAStack) {
  uint32_t asked = 0;
  StackCache first([&](const auto&) { return ++asked; });
  StackCache second([&](const auto&) { return ++asked; });
  std::vector<uint32_t> answers;
  for (StackCache* cache : {&first, &second, &first, &second}) answers.push_back(cache->answer());
  EXPECT_EQ(answers, (std::vector<uint32_t>{1, 2, 1, 2}));
}

}  // namespace
}  // namespace uvmprof::collector
