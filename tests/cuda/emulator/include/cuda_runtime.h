#pragma once

// As much of CUDA's runtime and language as Residua uses, for an ordinary C++ compiler. The shipped
// kernels and launchers compile against it unchanged.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <source_location>
#include <tuple>
#include <utility>
#include <vector>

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
  cudaErrorNotReady,
  cudaErrorUnknown,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDataType { CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF };
constexpr unsigned cudaStreamNonBlocking = 1;
constexpr unsigned cudaHostAllocDefault = 0;
constexpr unsigned cudaEventDisableTiming = 2;
using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;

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
cudaError_t cudaSetDevice(int device);
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaMalloc(void** block, std::size_t bytes);
cudaError_t cudaFree(void* block);
cudaError_t cudaHostAlloc(void** block, std::size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void* block);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventDestroy(cudaEvent_t event);

namespace emulator {

/// `words` are those of the kernel's parameters, any of which may be a pointer.
cudaError_t launch(const cudaLaunchConfig_t& config, const std::vector<const void*>& words,
                   const std::function<void()>& thread);
void barrier(unsigned line);
std::uint64_t shuffle(unsigned mask, std::uint64_t bits, unsigned lane_mask);

template <class T>
void add_words(T parameter, std::vector<const void*>& words) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&parameter);
#endif
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(parameter);
  for (std::size_t at = 0; at + sizeof(void*) <= bytes.size(); at += sizeof(void*))
    std::memcpy(static_cast<void*>(&words.emplace_back()), &bytes[at], sizeof(void*));
}

}  // namespace emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...) &&
                sizeof(std::tuple<Parameters...>) <= 4096);
  std::vector<const void*> words;
  (emulator::add_words<Parameters>(arguments, words), ...);
  return emulator::launch(*config, words, [&] { kernel(arguments...); });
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

// Fibers change over only at barriers and shuffles.
template <class T>
T atomicAdd(T* cell, T value) {
  return std::exchange(*cell, *cell + value);
}

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
