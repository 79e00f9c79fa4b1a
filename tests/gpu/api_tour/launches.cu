// Every way to launch a kernel. Most run beside a bystander, so that time alone cannot say who faulted.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <unistd.h>

#include <functional>
#include <thread>
#include <vector>

#include "tour.cuh"

// What `<<<>>>` and cudaLaunchKernel become under nvcc's --default-stream per-thread.
extern "C" cudaError_t cudaLaunchKernel_ptsz(const void*, dim3, dim3, void**, size_t, cudaStream_t);

// The layout of touch's parameters.
struct TouchArguments {
  int* data;
  size_t n;
  unsigned wait_us;
};

struct View {
  char flag;
  size_t n;
  int* data;
};

struct Views {
  double scale;
  View parts[2];
};

__global__ void touch_views(int first_part, Views views) {
  for (int part = first_part; part < 2; ++part) increment(views.parts[part].data, views.parts[part].n);
}

namespace {

template <class Function>
Function driver_function(const char* name, unsigned long long flags = cudaEnableLegacyStream) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, flags, nullptr));
#else
  check(cudaGetDriverEntryPoint(name, &function, flags, nullptr));
#endif
  expect(function != nullptr);
  return reinterpret_cast<Function>(function);
}

void beside_bystander(const std::function<void()>& work) {
  static const cudaStream_t stream = new_stream();
  static int nth = 0;
  int* other = host_buffer();
  truth_kernel(touch_name<100>(), other, buffer_bytes, nth++);
  touch<100><<<blocks, threads, 0, stream>>>(other, buffer_ints, 10'000);
  work();
  synchronize();
  expect_all(other, buffer_ints, 1);
}

struct Call {
  TouchArguments arguments;
  void* parameters[3] = {&arguments.data, &arguments.n, &arguments.wait_us};
  const void* kernel;
  CUfunction function;
};

template <int Tag, class Launch>
void launch_by(Launch launch) {
  Call call;
  call.arguments = {host_buffer(), buffer_ints, 200};
  call.kernel = reinterpret_cast<const void*>(touch<Tag>);
  preload(touch<Tag>);
  check(cudaGetFuncBySymbol(&call.function, call.kernel));
  truth_kernel(touch_name<Tag>(), call.arguments.data, buffer_bytes);
  beside_bystander([&] { launch(call); });
  expect_all(call.arguments.data, buffer_ints, 1);
}

void runtime_launches(cudaStream_t stream) {
  launch_by<101>([&](Call& call) {
    const auto [data, n, wait_us] = call.arguments;
    truth_value("chevron_line", __LINE__ + 1);
    touch<101><<<blocks, threads, 0, stream>>>(data, n, wait_us);
  });
  launch_by<102>(
      [&](Call& call) { check(cudaLaunchKernel(call.kernel, blocks, threads, call.parameters, 0, stream)); });
  launch_by<103>([&](Call& call) {
    const cudaLaunchConfig_t config{blocks, threads, 0, stream, nullptr, 0};
    check(cudaLaunchKernelEx(&config, touch<103>, call.arguments.data, buffer_ints, call.arguments.wait_us));
  });
  launch_by<104>([&](Call& call) {
    check(cudaLaunchCooperativeKernel(call.kernel, blocks, threads, call.parameters, 0, stream));
  });
  launch_by<105>([](Call& call) {
    check(cudaLaunchKernel(call.kernel, blocks, threads, call.parameters, 0, cudaStreamPerThread));
  });
  launch_by<106>([](Call& call) {
    check(cudaLaunchKernel_ptsz(call.kernel, blocks, threads, call.parameters, 0, nullptr));
  });
  launch_by<107>(
      [](Call& call) { check(cudaLaunchKernel(call.kernel, blocks, threads, call.parameters, 0, nullptr)); });
}

void driver_launches(cudaStream_t stream) {
  const auto launch = driver_function<PFN_cuLaunchKernel_v4000>("cuLaunchKernel");
  const auto launch_per_thread =
      driver_function<PFN_cuLaunchKernel_v4000>("cuLaunchKernel", cudaEnablePerThreadDefaultStream);
  const auto launch_ex = driver_function<PFN_cuLaunchKernelEx_v11060>("cuLaunchKernelEx");

  launch_by<110>([&](Call& call) {
    expect(launch(call.function, blocks, 1, 1, threads, 1, 1, 0, stream, call.parameters, nullptr) ==
           CUDA_SUCCESS);
  });
  launch_by<111>([&](Call& call) {
    size_t bytes = offsetof(TouchArguments, wait_us) + sizeof(unsigned);
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &call.arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};
    expect(launch(call.function, blocks, 1, 1, threads, 1, 1, 0, stream, nullptr, extra) == CUDA_SUCCESS);
  });
  launch_by<112>([&](Call& call) {
    const CUlaunchConfig config{blocks, 1, 1, threads, 1, 1, 0, stream, nullptr, 0};
    expect(launch_ex(&config, call.function, call.parameters, nullptr) == CUDA_SUCCESS);
  });
  launch_by<113>([&](Call& call) {
    expect(launch_per_thread(call.function, blocks, 1, 1, threads, 1, 1, 0, nullptr, call.parameters,
                             nullptr) == CUDA_SUCCESS);
  });
}

template <int Tag>
void work_in_thread(int* data) {
  const cudaStream_t stream = Tag % 2 ? cudaStreamPerThread : new_stream();
  for (size_t i = 0; i < buffer_ints; i += ints_per_page) data[i] = 0;
  touch<Tag><<<blocks, threads, 0, stream>>>(data, buffer_ints, 5'000);
  check(cudaStreamSynchronize(stream));
  expect_all(data, buffer_ints, 1);
  truth_kernel(touch_name<Tag>(), data, buffer_bytes);
  std::printf(R"({"fact": "thread", "thread_id": %d, "address": %zu, "bytes": %zu})"
              "\n",
              gettid(), number(data), buffer_bytes);
}

}  // namespace

void launch_apis() {
  const cudaStream_t stream = new_stream();
  runtime_launches(stream);
  driver_launches(stream);
}

void struct_arguments() {
  const cudaStream_t stream = new_stream();
  preload(touch_views, touch<120>);
  const Views views{1.5, {{'a', buffer_ints, host_buffer()}, {'b', buffer_ints, host_buffer()}}};
  for (const View& view : views.parts) truth_kernel("touch_views", view.data, buffer_bytes);
  beside_bystander([&] { touch_views<<<blocks, threads, 0, stream>>>(0, views); });
  for (const View& view : views.parts) expect_all(view.data, view.n, 1);

  int* interior = host_buffer(3 * buffer_bytes) + buffer_ints;
  truth_kernel(touch_name<120>(), interior, buffer_bytes);
  beside_bystander([&] { touch<120><<<blocks, threads, 0, stream>>>(interior, buffer_ints, 200); });
  expect_all(interior, buffer_ints, 1);
}

void host_threads() {
  preload(touch<130>, touch<131>, touch<132>, touch<133>);
  int* buffers[4];
  for (int*& buffer : buffers) guarded_malloc_managed(&buffer, buffer_bytes);
  std::vector<std::thread> workers;
  for (auto* work : {work_in_thread<130>, work_in_thread<131>, work_in_thread<132>, work_in_thread<133>}) {
    workers.emplace_back(work, buffers[workers.size()]);
  }
  for (std::thread& worker : workers) worker.join();
}

// Correct code in which the host waits only through events, so no host access is unsynchronised.
void event_sync() {
  const cudaStream_t producer = new_stream();
  const cudaStream_t consumer = new_stream();
  cudaEvent_t produced, consumed;
  check(cudaEventCreateWithFlags(&produced, cudaEventDisableTiming));
  check(cudaEventCreate(&consumed));
  int* first = host_buffer();
  int* second = host_buffer();
  truth_kernel(touch_name<140>(), first, buffer_bytes);
  truth_kernel(touch_name<141>(), second, buffer_bytes);

  touch<140><<<blocks, threads, 0, producer>>>(first, buffer_ints, 1'000);
  check(cudaEventRecord(produced, producer));
  check(cudaStreamWaitEvent(consumer, produced));
  touch<141><<<blocks, threads, 0, consumer>>>(second, buffer_ints, 0);
  check(cudaEventRecord(consumed, consumer));
  check(cudaEventSynchronize(consumed));
  expect_all(first, buffer_ints, 1);
  expect_all(second, buffer_ints, 1);
}
