#pragma once

#include <memory>
#include <mutex>

#include "engine/compute/backend.h"

namespace residua {

enum class Device { Auto, Cpu, Cuda };

constexpr auto choices_of(Device) {
  using enum Device;
  return std::to_array<Choice<Device>>({{Auto, "auto"}, {Cpu, "cpu"}, {Cuda, "cuda"}});
}

struct DeviceRequest {
  Device device = Device::Auto;
  Precision precision = Precision::Float32;  ///< A CPU that lacks it works in float32.
  int threads = 0;                           ///< Zero for every core.

  bool operator==(const DeviceRequest&) const = default;
};

struct DeviceChoice {
  std::shared_ptr<Backend> backend;
  std::string note;  ///< Why this is less than was asked for; empty if it is not.
};

/// Finds each model its backend. The GPU is opened, and put through a short self-test, when it is
/// first needed. Safe to use from several threads at once.
class Devices {
 public:
  explicit Devices(const DeviceRequest& request);

  const DeviceRequest& request() const { return request_; }
  const std::shared_ptr<Backend>& cpu() const { return cpu_; }

  /// `Auto` takes the GPU if it works and has room. `Cuda` takes it or throws.
  DeviceChoice choose(Index model_bytes);

 private:
  std::shared_ptr<Backend> gpu();

  DeviceRequest request_;
  std::shared_ptr<Backend> cpu_;
  std::mutex mutex_;
  std::shared_ptr<Backend> gpu_;
};

/// For callers with no model in mind.
std::shared_ptr<Backend> open_device(Device device, int threads = 0);

}  // namespace residua
