#include "engine/compute/device.h"

#include "engine/compute/cpu/cpu_backend.h"
#include "engine/core/error.h"
#include "engine/core/system.h"

namespace residua {

std::shared_ptr<Backend> open_device(Device device, int threads) {
  if (device == Device::Cuda) {
    throw Error("This build of Residua has no CUDA backend", "Use --device cpu");
  }
  return cpu::make_backend(threads > 0 ? threads : available_cores());
}

}  // namespace residua
