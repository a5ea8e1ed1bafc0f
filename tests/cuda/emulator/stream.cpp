// The emulated stream. Its work is done at once, but the host may count on none of it until it has
// waited: a copy to pinned memory arrives only then, and the source of one must not change before.

#include <cstdlib>
#include <deque>
#include <map>

#include "tests/cuda/emulator/emulator.h"

// NOLINTBEGIN(readability-identifier-naming): CUDA's names.
struct CUstream_st {};
struct CUevent_st {
  long long after = 0;
};
// NOLINTEND(readability-identifier-naming)

namespace emulator {
namespace {

// A larger copy from ordinary memory may wait for the stream.
constexpr std::size_t kLargestInlineCopy = 64 << 10;

struct PinnedCopy {
  long long number;
  char* host;
  std::string bytes;
  bool inward;
};

struct Timeline {
  long long queued = 0;
  long long finished = 0;
  std::deque<PinnedCopy> copies;
  std::map<const char*, std::size_t, std::less<>> pinned;
};

Timeline& timeline() {
  static auto* const instance = new Timeline;
  return *instance;
}

thread_local bool has_card = false;

bool is_pinned(const void* host, std::size_t bytes) {
  const auto* first = static_cast<const char*>(host);
  const auto after = timeline().pinned.upper_bound(first);
  return after != timeline().pinned.begin() &&
         first + bytes <= std::prev(after)->first + std::prev(after)->second;
}

cudaError_t wait_for(long long number) {
  Timeline& line = timeline();
  if (number > line.finished) ++counts().syncs;
  line.finished = std::max(line.finished, number);
  for (; !line.copies.empty() && line.copies.front().number <= number; line.copies.pop_front()) {
    const PinnedCopy& copy = line.copies.front();
    if (!copy.inward) copy.bytes.copy(copy.host, copy.bytes.size());
    if (std::string_view(copy.host, copy.bytes.size()) != copy.bytes)
      fault("pinned memory that changed before the card had read it");
  }
  return cudaGetLastError();
}

void upload(void* to, const void* from, std::size_t bytes) {
  ++counts().uploads;
  counts().uploaded_bytes += static_cast<long long>(bytes);
  if (is_pinned(from, bytes)) {
    counts().pinned_bytes += static_cast<long long>(bytes);
    auto* const host = static_cast<char*>(const_cast<void*>(from));
    if (!settings().only_counts)
      timeline().copies.push_back({timeline().queued, host, {host, bytes}, true});
  } else if (bytes > kLargestInlineCopy) {
    wait_for(timeline().queued - 1);
  }
  if (!settings().only_counts) std::memcpy(to, from, bytes);
}

void download(void* to, const void* from, std::size_t bytes) {
  counts().downloaded_bytes += static_cast<long long>(bytes);
  if (!is_pinned(to, bytes)) {
    wait_for(timeline().queued);
    std::memcpy(to, from, bytes);
    return;
  }
  timeline().copies.push_back(
      {timeline().queued, static_cast<char*>(to), {static_cast<const char*>(from), bytes}, false});
  std::memset(to, 0xFF, bytes);
}

}  // namespace

bool is_busy() { return timeline().finished < timeline().queued; }

cudaError_t enqueue(cudaStream_t stream) {
  if (!has_card) return fault("work from a thread that has selected no card");
  if (stream == nullptr) return fault("work outside the backend's stream");
  ++timeline().queued;
  return cudaGetLastError();
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaSetDevice(int) {
  has_card = true;

  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** block, std::size_t bytes, unsigned) {
  const DeviceAccess access;
  *block = std::malloc(bytes);
  timeline().pinned[static_cast<const char*>(*block)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* block) {
  const DeviceAccess access;
  for (const PinnedCopy& copy : timeline().copies) {
    if (copy.host == block) return fault("pinned memory that was freed while in use");
  }
  timeline().pinned.erase(static_cast<const char*>(block));
  std::free(block);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const DeviceAccess access;
  const bool inward = kind == cudaMemcpyHostToDevice;
  if (!is_allocated(inward ? to : from, bytes) || is_device_pointer(inward ? from : to))
    return cudaErrorInvalidValue;
  if (enqueue(stream) == cudaSuccess) (inward ? upload : download)(to, from, bytes);
  return cudaGetLastError();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  static CUstream_st only;
  *stream = &only;
  return cudaGetLastError();
}

cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaDeviceSynchronize(); }

cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }

cudaError_t cudaDeviceSynchronize() {
  const DeviceAccess access;
  return wait_for(timeline().queued);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  const DeviceAccess access;
  event->after = timeline().queued;
  return cudaGetLastError();
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const DeviceAccess access;
  return event->after <= timeline().finished ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const DeviceAccess access;
  return wait_for(event->after);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}
