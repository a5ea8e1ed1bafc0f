#include "engine/compute/gpu.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/compute/cuda/module.h"
#include "engine/compute/source_hashes.h"
#include "engine/core/error.h"
#include "engine/core/files.h"
#include "engine/core/system.h"

namespace residua {
namespace {

constexpr const char* kInstallDriver = "Install NVIDIA's driver, or use the CPU (--device cpu)";
constexpr const char* kRebuild =
    "Install residua-cuda; or the CUDA toolkit (12 or later), then delete the build folder and "
    "build Residua again";

// From the driver's API, whose header a build without the toolkit lacks.
constexpr int kNoDevice = 100;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

template <class... Arguments>
void call_driver(void* driver, const char* function, Arguments... arguments) {
  const auto call = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, function));
  if (call == nullptr)
    throw Error(fmt::format("The NVIDIA driver lacks {}", function), kInstallDriver);
  const int status = call(arguments...);
  if (status == kNoDevice) {
    throw Error("The NVIDIA driver finds no GPU",
                "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU (--device cpu)");
  }
  if (status == 0) return;
  throw Error(fmt::format("The NVIDIA driver does not work ({} gave error {})", function, status),
              "Check nvidia-smi; a driver that has just been updated needs a restart");
}

fs::path module_path() {
  if (const auto named = environment({"RESIDUA_CUDA_MODULE"})) return fs::absolute(*named);
  std::error_code ignored;
  const fs::path folder = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  const fs::path installed = folder.parent_path() / "lib/residua/libresidua_cuda.so";
  return folder.filename() == "bin" && !is_file(folder / installed.filename())
             ? installed
             : folder / installed.filename();
}

void* open_driver() {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (driver == nullptr) throw Error("No NVIDIA driver is installed", kInstallDriver);
  return driver;
}

std::string version_of_file(const fs::path& path) {
  const FileStamp stamp = File(path, O_RDONLY).stamp();
  return fmt::format("{} {} {}", fs::canonical(path).string(), stamp.size, stamp.modified_ns);
}

}  // namespace

CardList find_cards() {
  void* const driver = open_driver();
  int count = 0;
  int version = 0;
  call_driver(driver, "cuInit", 0U);
  call_driver(driver, "cuDriverGetVersion", &version);
  call_driver(driver, "cuDeviceGetCount", &count);
  CardList list{fmt::format("{}.{}", version / 1000, version % 1000 / 10)};
  // The first is asked for even if there are none, for the driver's own answer.
  for (int ordinal = 0; ordinal < std::max(count, 1); ++ordinal) {
    int card = 0;
    int major = 0;
    int minor = 0;
    std::size_t memory = 0;
    std::array<char, 256> name{};
    std::array<unsigned char, 16> uuid{};
    call_driver(driver, "cuDeviceGet", &card, ordinal);
    call_driver(driver, "cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, card);
    call_driver(driver, "cuDeviceGetUuid", uuid.data(), card);
    call_driver(driver, "cuDeviceTotalMem_v2", &memory, card);
    call_driver(driver, "cuDeviceGetAttribute", &major, kCapabilityMajor, card);
    call_driver(driver, "cuDeviceGetAttribute", &minor, kCapabilityMinor, card);
    list.cards.push_back({name.data(), static_cast<Index>(memory),
                          fmt::format("{}.{}", major, minor),
                          fmt::format("{:02x}", fmt::join(uuid, ""))});
  }
  return list;
}

std::shared_ptr<Backend> open_gpu(Precision precision, int threads, int card) {
  find_cards();
  const fs::path path = module_path();
  if (!is_file(path))
    throw Error("This build of Residua has no CUDA backend (" + path.string() + " is missing)",
                kRebuild);
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) {
    throw Error(std::string("The CUDA backend cannot be loaded: ") + dlerror(),
                "Install the CUDA toolkit that Residua was built with, or add its libraries to "
                "LD_LIBRARY_PATH");
  }
  const auto create = reinterpret_cast<decltype(&residua_cuda_backend_v1)>(
      dlsym(library, "residua_cuda_backend_v1"));
  std::shared_ptr<Backend> backend(create != nullptr ? create(seam_hash(), precision, threads, card)

                                                     : nullptr);
  if (!backend)
    throw Error(path, "this CUDA backend belongs to another version of Residua", kRebuild);
  return backend;
}

std::string gpu_installation(int card) {
  Dl_info driver{};
  dladdr(dlsym(open_driver(), "cuInit"), &driver);
  return fmt::format("{} | {} | {}", find_cards().cards.at(card).uuid,
                     version_of_file(driver.dli_fname), version_of_file(module_path()));
}

}  // namespace residua
