// The emulated card's memory and errors.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include <sys/mman.h>

#include "tests/cuda/emulator/emulator.h"

namespace emulator {
namespace {

constexpr std::size_t kAddressSpace = 32ULL << 30;
constexpr std::size_t kGuard = 256;
// All ones is NaN in each precision, and -1 as an index.
constexpr int kPoison = 0xFF;
// The far-offset cases and cuBLAS's workspace ask for much and touch little, and each page that is
// touched slows every `DeviceAccess`.
constexpr std::size_t kLargestPoisoned = 16 << 20;

struct Device {
  std::mutex mutex;
  char* arena = static_cast<char*>(
      mmap(nullptr, kAddressSpace, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::map<char*, std::size_t, std::less<>> blocks;
  std::size_t used = 0;
  Counts counts;
  std::string fault;
};

// Never destroyed, since a static backend may free its memory last of all.
Device& device() {
  static auto* const instance = [] {
    auto* const made = new Device;
    madvise(made->arena, kAddressSpace, MADV_HUGEPAGE);
    return made;
  }();
  return *instance;
}

cudaError_t status() { return device().fault.empty() ? cudaSuccess : cudaErrorLaunchFailure; }

bool in_arena(const void* address) {
  return address >= device().arena && address < device().arena + kAddressSpace;
}

// Whole pages are given back, and so are not touched.
void clear(char* start, std::size_t bytes) {
  constexpr std::size_t kPage = 1 << 16;
  const std::size_t head = std::min(bytes, kPage - reinterpret_cast<std::uintptr_t>(start) % kPage);
  const std::size_t pages = (bytes - head) / kPage * kPage;
  std::memset(start, 0, head);
  madvise(start + head, pages, MADV_DONTNEED);
  std::memset(start + head + pages, 0, bytes - head - pages);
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

Settings& settings() {
  static Settings current = [] {
    Settings first{.wrong_products = std::getenv("EMULATED_GPU_IS_BROKEN") != nullptr};
    if (const char* bytes = std::getenv("EMULATED_GPU_BYTES")) first.memory = std::stoull(bytes);
    return first;
  }();
  return current;
}

void reset() {
  const DeviceAccess access;
  device().fault.clear();
  settings() = {};
  counts() = {};
  for (const auto& [block, size] : device().blocks) {
    for (char* guard : {block - kGuard, block + size}) std::memset(guard, kPoison, kGuard);
  }
}

Counts& counts() { return device().counts; }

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

bool is_device_pointer(const void* address) { return in_arena(address); }

// A size or a float is all but never the address of a mapped page.
bool is_host_pointer(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  return number >> 40 != 0 && !in_arena(address) &&
         msync(const_cast<char*>(static_cast<const char*>(address)) - number % 4096, 1, MS_ASYNC) ==
             0;
}

bool is_watched(const void* address) {
  const auto* first = static_cast<const char*>(settings().watched);
  return first != nullptr && address >= first && address < first + settings().watched_bytes;
}

}  // namespace emulator

using namespace emulator;

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorLaunchFailure          ? device().fault.c_str()
         : status == cudaErrorInvalidConfiguration ? "an illegal launch size"
                                                   : "an invalid argument";
}

cudaError_t cudaGetLastError() { return status(); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int card) {
  *properties = {"Emulated GPU", settings().memory, settings().capability};
  if (card > 0) std::snprintf(properties->name, sizeof properties->name, "Emulated GPU %d", card);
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
  std::memset(start - kGuard, kPoison, kGuard);
  if (settings().only_counts) {
    clear(start, bytes);
  } else if (bytes <= kLargestPoisoned) {
    std::memset(start, kPoison, bytes);
  }
  std::memset(start + bytes, kPoison, kGuard);
  device().blocks[start] = bytes;
  device().used += bytes;
  ++counts().allocations;
  counts().allocated_bytes += static_cast<long long>(bytes);
  *block = start;
  return status();
}

cudaError_t cudaFree(void* block) {
  const DeviceAccess access;
  const auto freed = device().blocks.extract(static_cast<char*>(block));
  if (!freed) return cudaErrorInvalidValue;
  if (freed.mapped() <= kLargestPoisoned && !settings().only_counts)
    std::memset(block, kPoison, freed.mapped());
  device().used -= freed.mapped();
  return cudaSuccess;
}
