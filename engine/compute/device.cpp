#include "engine/compute/device.h"

#include <fmt/format.h>

#include "engine/compute/check/conformance.h"
#include "engine/compute/cpu/cpu_backend.h"
#include "engine/compute/gpu.h"
#include "engine/core/disk_cache.h"
#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"

namespace residua {
namespace {

// The CPU has answered for a smaller model before a GPU has started.
constexpr Index kTinyWeights = 32'000'000;

void require_self_test(Backend& backend, int card) {
  const std::string key = fmt::format("self-test {} | {} | {}", gpu_installation(card),
                                      backend.libraries(), key_of(backend.precision()));
  // A failure throws, and so is never remembered.
  cached(key, [&] {
    for (const check::Outcome& outcome : check::run_suite(backend, check::Scope::SelfTest)) {
      if (outcome.passed()) continue;
      throw Error(fmt::format("The GPU ({}) failed its self-test: {}", backend.description(),
                              outcome.summary()),
                  "Use the CPU (--device cpu), and please report what 'residua doctor' prints");
    }
    return std::vector{1.0F};
  });
}

}  // namespace

Devices::Devices(const DeviceRequest& request)
    : request_(request),
      cpu_(cpu::make_backend(request.threads > 0 ? request.threads : available_cores(),
                             request.precision)) {}

std::shared_ptr<Backend> Devices::gpu() {
  const std::lock_guard lock(mutex_);
  if (gpu_) return gpu_;
  const int card = request_.rank % static_cast<int>(find_cards().cards.size());
  const std::shared_ptr<Backend> backend = open_gpu(request_.precision, cpu_->threads(), card);
  require_self_test(*backend, card);
  return gpu_ = backend;
}

// Ranks start together, so each counts on no more than its share of a card.
Index Devices::room_on_gpu() {
  const std::vector<Card> cards = find_cards().cards;
  const Index card = request_.rank % std::ssize(cards);
  const Index sharers = std::max<Index>(ceil_div(request_.ranks - card, std::ssize(cards)), 1);
  return std::min(gpu()->free_memory(), cards[card].memory / sharers);
}

DeviceChoice Devices::choose(const Workload& workload) {
  const std::string exact =
      request_.precision == cpu_->precision()
          ? ""
          : fmt::format("This CPU has no {} instructions, so it computes in float32.",
                        key_of(request_.precision));
  if (request_.device == Device::Cpu) return {cpu_, exact};
  if (request_.device == Device::Cuda) return {gpu()};
  // A lower precision is taken as a wish for the GPU.
  if (workload.weights < kTinyWeights && !workload.is_long &&
      request_.precision == Precision::Float32)
    return {cpu_};
  std::string reason;
  try {
    const Index needed = workload.weights + workload.working;
    const Index room = room_on_gpu();
    if (needed <= room) return {gpu()};
    reason = fmt::format("This work needs {} on the GPU, and {} is free.", byte_size(needed),
                         byte_size(room));
  } catch (const Error& error) {
    reason = error.problem();
  }
  return {cpu_, std::string(trimmed("Using the CPU. " + reason + " " + exact))};
}

std::shared_ptr<Backend> open_device(Device device, int threads) {
  return Devices({.device = device, .threads = threads}).choose({.is_long = true}).backend;
}

}  // namespace residua
