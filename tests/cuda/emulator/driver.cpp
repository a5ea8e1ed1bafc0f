// Built as libcuda.so.1: a driver with a card for each entry of CUDA_VISIBLE_DEVICES, or else one.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

// NOLINTBEGIN(readability-identifier-naming): the driver's names.
extern "C" {

int cuInit(unsigned) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && *visible == '\0' ? 100 : 0;
}

int cuDriverGetVersion(int* version) {
  *version = 11020;
  return 0;
}

int cuDeviceGetCount(int* count) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  *count = 1 + static_cast<int>(
                   std::ranges::count(std::string_view(visible != nullptr ? visible : ""), ','));
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetName(char* name, int size, int) {
  std::snprintf(name, size, "Emulated GPU");
  return 0;
}

// A broken card is another card, unless it is named.
int cuDeviceGetUuid(char* uuid, int device) {
  const char* named = std::getenv("EMULATED_GPU_UUID");
  std::snprintf(uuid, 16, "%d %s", device,
                named != nullptr                                   ? named
                : std::getenv("EMULATED_GPU_IS_BROKEN") != nullptr ? "broken"
                                                                   : "sound");
  return 0;
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int) {
  *bytes = 12'000'000'000;
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int) {
  *value = attribute == 75 ? 9 : 0;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
