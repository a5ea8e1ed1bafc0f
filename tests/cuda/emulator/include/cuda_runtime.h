#pragma once

// As much of CUDA's runtime and language as Residua uses, for an ordinary C++ compiler. The shipped
// kernels and launchers compile against it unchanged.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <source_location>
#include <tuple>

#define __global__
#define __device__
// Blocks run one after another, so one copy serves; its section is poisoned before each.
#define __shared__ [[gnu::section("emulated_shared")]] static

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) noexcept
      : x(nx), y(ny), z(nz) {}
};

extern dim3 gridDim, blockDim, blockIdx, threadIdx;

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorInsufficientDriver,
  cudaErrorUnsupportedPtxVersion,
  cudaErrorLaunchFailure,
  cudaErrorUnknown,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDataType { CUDA_R_32F, CUDA_R_16BF };
constexpr unsigned cudaStreamNonBlocking = 1;
using cudaStream_t = struct CUstream_st*;

struct cudaDeviceProp {
  char name[256];
  std::size_t totalGlobalMem;
  int major;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaMalloc(void** block, std::size_t bytes);
cudaError_t cudaFree(void* block);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

namespace emulator {

cudaError_t launch(const cudaLaunchConfig_t& config, bool has_host_pointer,
                   const std::function<void()>& thread);
bool holds_host_pointer(const void* parameter, std::size_t bytes);
void barrier(unsigned line);
std::uint64_t shuffle(unsigned mask, std::uint64_t bits, unsigned lane_mask);

template <class T>
bool points_to_host([[maybe_unused]] T parameter) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&parameter);
  return holds_host_pointer(&parameter, sizeof parameter);
#else
  return false;  // Padding could hold anything.
#endif
}

}  // namespace emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...) &&
                sizeof(std::tuple<Parameters...>) <= 4096);
  return emulator::launch(*config, (emulator::points_to_host<Parameters>(arguments) || ...),
                          [&] { kernel(arguments...); });
}

inline void __syncthreads(std::source_location where = std::source_location::current()) {
  emulator::barrier(where.line());
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = emulator::shuffle(mask, bits, lane_mask);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
