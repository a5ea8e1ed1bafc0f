#include "engine/compute/device.h"

#include <fmt/format.h>

#include "engine/compute/check/conformance.h"
#include "engine/compute/cpu/cpu_backend.h"
#include "engine/compute/gpu.h"
#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"

namespace residua {
namespace {

// For activations and working matrices, beside the weights.
constexpr Index kWorkingBytes = 512'000'000;

}  // namespace

Devices::Devices(const DeviceRequest& request)
    : request_(request),
      cpu_(cpu::make_backend(request.threads > 0 ? request.threads : available_cores(),
                             request.precision)) {}

std::shared_ptr<Backend> Devices::gpu() {
  const std::lock_guard lock(mutex_);
  if (gpu_) return gpu_;
  const std::shared_ptr<Backend> backend = open_gpu(request_.precision, cpu_->threads());
  for (const check::Outcome& outcome : check::run_suite(*backend, check::Scope::SelfTest)) {
    if (outcome.passed()) continue;
    throw Error(fmt::format("The GPU ({}) failed its self-test: {}", backend->description(),
                            outcome.summary()),
                "Use the CPU (--device cpu), and please report what 'residua doctor' prints");
  }
  return gpu_ = backend;
}

DeviceChoice Devices::choose(Index model_bytes) {
  const std::string exact =
      request_.precision == cpu_->precision()
          ? ""
          : fmt::format("This CPU has no {} instructions, so it computes in float32.",
                        key_of(request_.precision));
  if (request_.device == Device::Cpu) return {cpu_, exact};
  if (request_.device == Device::Cuda) return {gpu()};
  std::string reason;
  try {
    const Index free = gpu()->free_memory();
    if (model_bytes + kWorkingBytes <= free) return {gpu()};
    reason = fmt::format("The model needs {} on the GPU, and {} is free.",
                         byte_size(model_bytes + kWorkingBytes), byte_size(free));
  } catch (const Error& error) {
    reason = error.problem();
  }
  return {cpu_, std::string(trimmed("Using the CPU. " + reason + " " + exact))};
}

std::shared_ptr<Backend> open_device(Device device, int threads) {
  return Devices({.device = device, .threads = threads}).choose(0).backend;
}

}  // namespace residua
