// The emulated card's memory, streams and errors.

#include <algorithm>
#include <cstdlib>
#include <map>

#include <sys/mman.h>

#include "tests/cuda/emulator/emulator.h"

struct CUstream_st {};  // NOLINT(readability-identifier-naming)

namespace emulator {
namespace {

constexpr std::size_t kAddressSpace = 16ULL << 30;
constexpr std::size_t kGuard = 256;
// All ones is NaN in each precision, and -1 as an index.
constexpr int kPoison = 0xFF;
// The far-offset cases ask for gigabytes and touch little.
constexpr std::size_t kLargestPoisoned = 1 << 30;

struct Device {
  std::mutex mutex;
  char* arena = static_cast<char*>(
      mmap(nullptr, kAddressSpace, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::map<char*, std::size_t, std::less<>> blocks;
  std::size_t used = 0;
  std::size_t allocations = 0;
  std::string fault;
};

// Never destroyed, since a static backend may free its memory last of all.
Device& device() {
  static auto* const instance = new Device;
  return *instance;
}

cudaError_t status() { return device().fault.empty() ? cudaSuccess : cudaErrorLaunchFailure; }

bool in_arena(const void* address) {
  return address >= device().arena && address < device().arena + kAddressSpace;
}

char* first_gap(std::size_t bytes) {
  char* start = device().arena + kGuard;
  for (const auto& [block, size] : device().blocks) {
    if (start + bytes + 2 * kGuard <= block) break;
    start = block + (size + kGuard - 1) / kGuard * kGuard + 2 * kGuard;
  }
  return start;
}

}  // namespace

JsonReader& settings() {
  static JsonReader current = [] {
    JsonReader first{.wrong_products = std::getenv("EMULATED_GPU_IS_BROKEN") != nullptr};
    if (const char* bytes = std::getenv("EMULATED_GPU_BYTES")) first.memory = std::stoull(bytes);
    return first;
  }();
  return current;
}

void reset() {
  const DeviceAccess access;
  device().fault.clear();
  settings() = {};
  for (const auto& [block, size] : device().blocks) {
    for (char* guard : {block - kGuard, block + size}) std::memset(guard, kPoison, kGuard);
  }
}

std::size_t allocations() { return device().allocations; }

DeviceAccess::DeviceAccess() : lock_(device().mutex) {
  mprotect(device().arena, kAddressSpace, PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() { mprotect(device().arena, kAddressSpace, PROT_NONE); }

bool is_allocated(const void* begin, std::size_t bytes) {
  const auto* first = static_cast<const char*>(begin);
  const auto after = device().blocks.upper_bound(first);
  return after != device().blocks.begin() &&
         first + bytes <= std::prev(after)->first + std::prev(after)->second;
}

cudaError_t fault(const std::string& what) {
  if (device().fault.empty()) device().fault = what;
  return status();
}

cudaError_t status_after_work() {
  static const std::string intact(kGuard, static_cast<char>(kPoison));
  for (const auto& [block, size] : device().blocks) {
    if (std::string_view(block - kGuard, kGuard) != intact ||
        std::string_view(block + size, kGuard) != intact) {
      return fault("a write outside an allocation");
    }
  }
  return status();
}

bool holds_host_pointer(const void* parameter, std::size_t bytes) {
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes; offset += sizeof(void*)) {
    char* address = nullptr;
    std::memcpy(static_cast<void*>(&address), static_cast<const char*>(parameter) + offset,
                sizeof(void*));
    // A size or a float is all but never the address of a mapped page.
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    if (number >> 40 != 0 && !in_arena(address) && msync(address - number % 4096, 1, MS_ASYNC) == 0)
      return true;
  }
  return false;
}

}  // namespace emulator

using namespace emulator;

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorLaunchFailure          ? device().fault.c_str()
         : status == cudaErrorInvalidConfiguration ? "an illegal launch size"
                                                   : "an invalid argument";
}

cudaError_t cudaGetLastError() { return status(); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {"Emulated GPU", settings().memory, settings().capability};
  return status();
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const DeviceAccess access;
  *total = settings().memory;
  *free = *total - std::min(device().used, *total);
  return status();
}

cudaError_t cudaMalloc(void** block, std::size_t bytes) {
  const DeviceAccess access;
  char* const start = first_gap(bytes);
  if (device().used + bytes > settings().memory || !in_arena(start + bytes + kGuard))
    return cudaErrorMemoryAllocation;
  std::memset(start - kGuard, kPoison, kGuard + (bytes <= kLargestPoisoned ? bytes : 0));
  std::memset(start + bytes, kPoison, kGuard);
  device().blocks[start] = bytes;
  device().used += bytes;
  ++device().allocations;
  *block = start;
  return status();
}

cudaError_t cudaFree(void* block) {
  const DeviceAccess access;
  const auto freed = device().blocks.extract(static_cast<char*>(block));
  if (!freed) return cudaErrorInvalidValue;
  if (freed.mapped() <= kLargestPoisoned) std::memset(block, kPoison, freed.mapped());
  device().used -= freed.mapped();
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const DeviceAccess access;
  const bool inward = kind == cudaMemcpyHostToDevice;
  if (stream == nullptr || !is_allocated(inward ? to : from, bytes) || in_arena(inward ? from : to))
    return cudaErrorInvalidValue;
  std::memcpy(to, from, bytes);
  return status();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  static CUstream_st only;
  *stream = &only;
  return status();
}

cudaError_t cudaStreamSynchronize(cudaStream_t) {
  const DeviceAccess access;
  return status();
}

cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
