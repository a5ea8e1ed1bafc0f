#pragma once

#include <mutex>
#include <string>

#include <cuda_runtime.h>

/// A GPU made of fibers. It is stricter than a card: what would be undefined there is a fault here.
namespace emulator {

/// A test sets these; in another process they come from the variables named.
struct Settings {
  bool reversed = false;             ///< Blocks, warps and lanes run last to first.
  std::size_t memory = 12ULL << 30;  ///< EMULATED_GPU_BYTES
  bool wrong_products = false;       ///< EMULATED_GPU_IS_BROKEN
  int capability = 9;
  bool adds_biases = true;  ///< cuBLASLt has kernels that do.
  /// Kernels and products are checked and counted, but not run, and all memory reads as zero. That
  /// makes models of any size quick.
  bool only_counts = false;
  /// Some device memory whose use is counted.
  const void* watched = nullptr;
  std::size_t watched_bytes = 0;
};

/// What the card has been asked to do. A test may set them back to zero.
struct Counts {
  long long launches = 0;  ///< Kernels and products.
  long long products = 0;
  long long tensor_core_products = 0;
  /// The times that the host has waited for work. This card finishes nothing until it is waited
  /// for.
  long long syncs = 0;
  long long uploads = 0;
  long long uploaded_bytes = 0;
  long long pinned_bytes = 0;  ///< Of those.
  long long downloaded_bytes = 0;
  long long allocations = 0;
  long long allocated_bytes = 0;
  long long kernels_given_watched = 0;
  long long watched_bytes_multiplied = 0;  ///< As cuBLAS's left factor, which is our right one.
};

Settings& settings();
/// Clears a fault, which otherwise fails every later call, as on a card.
void reset();
Counts& counts();
/// Whether there is work that the host has not waited for.
bool is_busy();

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
bool is_device_pointer(const void* address);
bool is_host_pointer(const void* address);
bool is_watched(const void* address);
/// Adds one piece of work to the stream. The calling thread must have selected a card.
cudaError_t enqueue(cudaStream_t stream);
/// Records the first fault, and returns the status that calls give from now on.
cudaError_t fault(const std::string& what);
/// Looks at the guards round every allocation, and gives the device's status.
cudaError_t status_after_work();

}  // namespace emulator
