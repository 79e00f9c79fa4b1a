// Work and memory that reach the GPU by other roads than a launch or a cudaMalloc.
#include <cuda.h>
#include <dlfcn.h>

#include "tour.cuh"

// The tour is not linked with the driver, so that it starts on a machine that has none.
#define DRIVER(function, ...)                                                                       \
  expect(reinterpret_cast<decltype(&function)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #function))( \
             __VA_ARGS__) == CUDA_SUCCESS)

// CUPTI ties the body's kernel to no call, while a kernel that does have one runs beside it.
void conditional_node() {
  int* inside = host_buffer();
  int* beside = host_buffer();
  cudaGraph_t graph;
  check(cudaGraphCreate(&graph, 0));
  cudaGraphNodeParams condition{cudaGraphNodeTypeConditional};
  check(
      cudaGraphConditionalHandleCreate(&condition.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  condition.conditional.type = cudaGraphCondTypeIf;
  condition.conditional.size = 1;
  cudaGraphNode_t node;
#if CUDART_VERSION >= 13000
  check(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &condition));
#else
  check(cudaGraphAddNode(&node, graph, nullptr, 0, &condition));
#endif
  cudaStream_t stream = new_stream();
  cudaGraph_t body = condition.conditional.phGraph_out[0];
  check(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  touch<120><<<blocks, threads, 0, stream>>>(inside, buffer_ints, 0);
  check(cudaStreamEndCapture(stream, &body));
  cudaGraphExec_t executable;
  check(cudaGraphInstantiate(&executable, graph));
  touch<121><<<blocks, threads, 0, new_stream()>>>(beside, buffer_ints, 50'000);
  check(cudaGraphLaunch(executable, stream));
  synchronize();
  expect_all(inside, buffer_ints, 1);
  truth_value("inside", number(inside));
}

void batch_of_copies() {
  int* beside = host_buffer();
  void* sources[] = {host_buffer(), host_buffer()};
  void* destinations[] = {host_buffer(), host_buffer()};
  cudaStream_t stream = new_stream();
  touch<122><<<blocks, threads, 0, new_stream()>>>(beside, buffer_ints, 50'000);
#if CUDART_VERSION >= 12080
  size_t sizes[] = {buffer_bytes, buffer_bytes};
  size_t first = 0;
  cudaMemcpyAttributes attributes{cudaMemcpySrcAccessOrderStream};
#if CUDART_VERSION >= 13000
  check(cudaMemcpyBatchAsync(destinations, sources, sizes, 2, &attributes, &first, 1, stream));
#else
  size_t failed = 0;
  check(cudaMemcpyBatchAsync(destinations, sources, sizes, 2, &attributes, &first, 1, &failed, stream));
#endif
#else
  for (const int copy : {0, 1})
    check(cudaMemcpyAsync(destinations[copy], sources[copy], buffer_bytes, cudaMemcpyDefault, stream));
#endif
  synchronize();
  truth_kernel(touch_name<122>(), beside, buffer_bytes);
  for (const void* buffer : {sources[0], sources[1], destinations[0], destinations[1]})
    truth_operation("memcpy", buffer, buffer_bytes);
}

// Three mappings that one call ends, a CUDA array, and memory that a graph allocates and frees.
void other_memory() {
  constexpr int kMappings = 3;
  cudaStream_t stream = new_stream();
  CUdeviceptr start = 0;
  DRIVER(cuMemAddressReserve, &start, kMappings * buffer_bytes, 0, 0, 0);
  CUmemAllocationProp on_gpu{};
  on_gpu.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  on_gpu.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  for (int mapping = 0; mapping < kMappings; ++mapping) {
    CUmemGenericAllocationHandle memory;
    DRIVER(cuMemCreate, &memory, buffer_bytes, &on_gpu, 0);
    DRIVER(cuMemMap, start + mapping * buffer_bytes, buffer_bytes, 0, memory, 0);
    DRIVER(cuMemRelease, memory);
  }
  const CUmemAccessDesc access{on_gpu.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  DRIVER(cuMemSetAccess, start, kMappings * buffer_bytes, &access, 1);
  touch<123><<<blocks, threads>>>(reinterpret_cast<int*>(start), kMappings * buffer_ints, 0);
  synchronize();
  DRIVER(cuMemUnmap, start, kMappings * buffer_bytes);
  truth_value("mappings", kMappings);

  cudaArray_t array;
  const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
  check(cudaMallocArray(&array, &floats, 512, 512));
  check(cudaFreeArray(array));

  int* scratch;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMallocAsync(&scratch, buffer_bytes, stream));
  touch<124><<<blocks, threads, 0, stream>>>(scratch, buffer_ints, 0);
  check(cudaFreeAsync(scratch, stream));
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  for (int round = 0; round < 2; ++round) check(cudaGraphLaunch(executable, stream));
  synchronize();
}
