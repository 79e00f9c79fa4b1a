// Which frames are the user's. Each list names what is known to be someone else's; the rest is theirs.
#include <algorithm>
#include <cctype>

#include "symbols/symbolizer.hpp"

namespace uvmprof::symbols {
namespace {

using Names = std::span<const std::string_view>;
constexpr size_t kNone = std::string_view::npos;

// clang-format off
constexpr std::string_view kSystemFolders[] = {
    "/usr/include/", "/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/", "/usr/local/cuda", "/opt/nvidia/",
    "[", "<frozen "};
constexpr std::string_view kLibraryFolders[] = {
    "/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3", "/lib/uvmprof/", "/lib/openmpi/",
    "/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/usr/", "-linux/include/", "/include/crt/",
    "/include/cccl/", "/include/thrust/", "/include/cub/", "/include/cuda/std/", "/include/cuda/__",
    "/include/nvtx3/"};
constexpr std::string_view kLibraryFileNames[] = {"tmpxft_", "nvcc_internal_", "cuda_runtime.h", "Kokkos_", "uvmprof.h"};

// Whole names, up to the first dot or dash: libcuda_kernels.so is someone's own.
constexpr std::string_view kLibraryModules[] = {
    "ld", "linux", "libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libc++", "libgcc_s", "libffi",
    "libgomp", "libomp", "libiomp5", "libgfortran", "libasan", "libtbb", "libcuda", "libcuda_guard", "libcupti",
    "libc10", "libc10_cuda", "librmm", "libmpi", "libmpi_cxx", "libmpi_mpifh", "libmpich", "libopen", "libpmix",
    "libucp", "libucs", "libuct", "libucm", "libfabric", "python", "python3"};
constexpr std::string_view kLibraryModulePrefixes[] = {
    "libcudart", "libcublas", "libcusparse", "libcusolver", "libcufft", "libcurand", "libcudnn", "libcutensor", "libcudafor",
    "libnccl", "libnvidia-", "libnvrtc", "libnvJitLink", "libnvToolsExt", "libnvomp", "libacc", "libtorch",
    "libpython", "libkokkos", "libopenblas", "libmkl_", "mca_", "libuvmprof"};

constexpr std::string_view kLibraryScopes[] = {
    "std::", "__gnu_cxx::", "thrust::", "cub::", "cuda::std::", "cuda::__", "cudart::", "Kokkos::", "rmm::",
    "nvtx3::", "desul::", "__nv_"};
// Code linked into the program itself, which has no debug data to tell it by.
constexpr std::string_view kRuntimeApis[] = {
    "cuda", "cublas", "cusparse", "cusolver", "cufft", "curand", "cudnn", "nccl", "nvtx"};
constexpr std::string_view kRuntimePrefixes[] = {
    "__cuda", "libcudart_static_", "libcublas_static_", "__sti__", "GOMP_", "gomp_", "MPI_", "PMPI_",
    "ompi_", "opal_", "__libc_", "__mem", "_start", "start_thread", "__clone", "uvmprof_"};
// clang-format on

bool starts_with_any(std::string_view text, Names prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool in_library_folder(std::string_view path) {
  return starts_with_any(path, kSystemFolders) ||
         std::ranges::any_of(kLibraryFolders,
                             [&](std::string_view part) { return path.find(part) != kNone; });
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_library_module(std::string_view path) {
  const std::string_view name = file_name(path);
  const std::string_view stem = name.substr(0, name.find_first_of(".-"));
  return in_library_folder(path) || std::ranges::count(kLibraryModules, stem) > 0 ||
         starts_with_any(name, kLibraryModulePrefixes);
}

bool is_library_source(std::string_view path) {
  return in_library_folder(path) || starts_with_any(file_name(path), kLibraryFileNames) ||
         path.ends_with(".cudafe1.stub.c") || path.ends_with("/uvmprof/__init__.py");
}

bool is_runtime_api(std::string_view name) {
  return std::ranges::any_of(kRuntimeApis, [&](std::string_view api) {
    return name.starts_with(api) && name.size() > api.size() &&
           std::isupper(static_cast<unsigned char>(name[api.size()])) != 0;
  });
}

bool is_runtime_function(std::string_view name) {
  return is_runtime_api(name) || starts_with_any(name, kRuntimePrefixes);
}

bool is_launch_stub(const Frame& frame) { return frame.function.find("__device_stub_") != kNone; }

// nvcc turns `k<<<>>>()` into a call to a host function named k, placed at the kernel's definition, which
// calls a stub named after k. The name is checked because a tail call can take that function off the stack.
bool stands_in_for_kernel(const Frame& frame, const Frame& callee) {
  if (!is_launch_stub(callee) || frame.function.empty()) return false;
  const std::string name = bare_name(frame.function);
  const std::string kernel = name.substr(name.rfind(':') + 1);
  const std::string stub = bare_name(callee.function);
  return stub.ends_with("__wrapper__device_stub_" + kernel) ||
         stub.find(std::to_string(kernel.size()) + kernel) != kNone;
}

// An allocator that a library calls back has one line for every array. The array's own line is further out,
// so this gives the position of that library's frame.
std::optional<size_t> library_behind_allocator(std::span<const Frame> stack, size_t index) {
  while (index + 1 < stack.size() && (stack[index + 1].artificial || is_user_code(stack[index + 1]))) ++index;
  const std::string name = bare_name(stack[index].function);
  const bool is_allocator = name.ends_with("alloc") || name.ends_with("Alloc") || name.ends_with("allocate");
  return is_allocator && index + 1 < stack.size() ? std::optional(index + 1) : std::nullopt;
}

}  // namespace

std::string bare_name(std::string_view function) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string name;
  int template_depth = 0;
  for (size_t at = 0; at < function.size() && !name.ends_with("::operator"); ++at) {
    const char letter = function[at];
    if (letter == '<' || letter == '>') {
      template_depth += letter == '<' ? 1 : -1;
    } else if (template_depth > 0) {
      continue;
    } else if (function.substr(at).starts_with(kAnonymous)) {
      at += kAnonymous.size() - 1;
    } else if (letter == '(') {
      break;
    } else if (letter == ' ') {
      name.clear();
    } else {
      name += letter;
    }
  }
  return name;
}

bool is_user_code(const Frame& frame) {
  if (frame.artificial || is_launch_stub(frame) || is_library_module(frame.module)) return false;
  const std::string name = bare_name(frame.function);
  if (starts_with_any(name, kLibraryScopes)) return false;
  if (!frame.file.empty()) return !is_library_source(frame.file);
  return !frame.module.empty() && !is_runtime_function(name);
}

// A line is best, then a function's name, then an offset.
std::optional<size_t> user_frame(std::span<const Frame> stack) {
  std::optional<size_t> named;
  std::optional<size_t> unnamed;
  bool left_runtime = false;
  for (size_t index = 0; index < stack.size(); ++index) {
    const Frame& frame = stack[index];
    if (!is_user_code(frame)) {
      // Nameless frames that a runtime in the same file called are its own.
      const bool same_file = unnamed && stack[*unnamed].module == frame.module;
      if (!left_runtime && same_file && frame.function.find("cuda") != kNone) {
        unnamed.reset();
        left_runtime = true;
      }
    } else if (index > 0 && stands_in_for_kernel(frame, stack[index - 1])) {
      continue;
    } else if (!frame.file.empty()) {
      const std::optional<size_t> library = library_behind_allocator(stack, index);
      const std::optional<size_t> outer = library ? user_frame(stack.subspan(*library)) : std::nullopt;
      return outer && !stack[*library + *outer].file.empty() ? *library + *outer : index;
    } else {
      std::optional<size_t>& first = frame.function.empty() ? unnamed : named;
      if (!first) first = index;
    }
  }
  return named ? named : unnamed;
}

}  // namespace uvmprof::symbols
