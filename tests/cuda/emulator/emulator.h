#pragma once

#include <mutex>
#include <string>

#include <cuda_runtime.h>

/// A GPU made of fibers. It is stricter than a card: what would be undefined there is a fault here.
namespace emulator {

/// A test sets these; in another process they come from the variables named.
struct JsonReader {
  bool reversed = false;             ///< Blocks, warps and lanes run last to first.
  std::size_t memory = 12ULL << 30;  ///< EMULATED_GPU_BYTES
  bool wrong_products = false;       ///< EMULATED_GPU_IS_BROKEN
  int capability = 9;
};

JsonReader& settings();
/// Clears a fault, which otherwise fails every later call, as on a card.
void reset();
std::size_t allocations();

// For the emulator's own parts.

/// Device memory can be touched only while one of these lives, so host code that follows a device
/// pointer crashes, as it would with a card.
class DeviceAccess {
 public:
  DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
  ~DeviceAccess();

 private:
  std::lock_guard<std::mutex> lock_;
};

/// Whether the bytes lie inside one live allocation.
bool is_allocated(const void* begin, std::size_t bytes);
/// Records the first fault, and returns the status that calls give from now on.
cudaError_t fault(const std::string& what);
/// Looks at the guards round every allocation, and gives the device's status.
cudaError_t status_after_work();

}  // namespace emulator
