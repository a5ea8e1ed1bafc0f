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
  /// This process's place among those of one job that share the machine, and so its cards.
  int rank = 0;
  int ranks = 1;

  bool operator==(const DeviceRequest&) const = default;
};

/// What a job asks of a device, in bytes.
struct Workload {
  Index weights = 0;
  Index working = 0;     ///< Activations, sums and whatever else it holds at once.
  bool is_long = false;  ///< It is worth starting a GPU for, however small the model.
};

struct DeviceChoice {
  std::shared_ptr<Backend> backend;
  std::string note;  ///< Why this is less than was asked for; empty if it is not.
};

/// Finds each model its backend. The GPU is opened, and put through a short self-test, when it is
/// first needed. A pass is remembered until the card, the driver or the module changes. Safe to use
/// from several threads at once.
class Devices {
 public:
  explicit Devices(const DeviceRequest& request);

  const DeviceRequest& request() const { return request_; }
  const std::shared_ptr<Backend>& cpu() const { return cpu_; }

  /// `Auto` takes the GPU if it works, has room, and the job is not tiny. `Cuda` takes it or
  /// throws.
  DeviceChoice choose(const Workload& workload);

 private:
  std::shared_ptr<Backend> gpu();
  Index room_on_gpu();

  DeviceRequest request_;
  std::shared_ptr<Backend> cpu_;
  std::mutex mutex_;
  std::shared_ptr<Backend> gpu_;
};

/// For callers with no model in mind.
std::shared_ptr<Backend> open_device(Device device, int threads = 0);

}  // namespace residua
