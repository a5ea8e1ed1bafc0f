#include "engine/compute/cpu/cpu_backend.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include <fmt/format.h>
#include <malloc.h>
#include <sys/mman.h>

#include "engine/compute/cpu/kernels.h"
#include "engine/compute/cpu/multiply.h"
#include "engine/compute/cpu/simd.h"
#include "engine/compute/memory_pool.h"
#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"

namespace residua::cpu {
namespace {

constexpr Index kHugePage = 2 << 20;
constexpr Index kIdleLimit = 256 << 20;
// Linux grants more than it has and kills the process later, so large requests are checked first.
constexpr Index kCheckedSize = 64 << 20;

Buffer allocate_host(Index bytes) {
  const bool huge = bytes >= kHugePage;
  void* block = nullptr;
  if ((bytes >= kCheckedSize && bytes > available_memory()) ||
      posix_memalign(&block, huge ? kHugePage : 64, bytes) != 0) {
    throw OutOfMemory(fmt::format("There is not enough memory for another {}", byte_size(bytes)),
                      "Close other models or programs, or use a shorter text");
  }
  if (huge) madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return {block, std::free};
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, bool bf16) : threads_(threads), bf16_(bf16) {}

  std::string name() const override { return "cpu"; }
  std::string description() const override {
    return fmt::format("CPU, {}, {}{}", counted(threads_, "thread"), simd().name,
                       bf16_ ? ", BF16 products" : "");
  }
  Precision precision() const override { return bf16_ ? Precision::Bf16 : Precision::Float32; }
  Index free_memory() const override { return available_memory(); }
  void release_host_memory() override {
    pool_->trim();
#ifdef __GLIBC__
    malloc_trim(0);
#endif
  }
  int threads() const override { return threads_; }

  Buffer allocate(Index bytes, Lifetime lifetime) override {
    return lifetime == Lifetime::Scratch ? pool_->take(bytes) : allocate_host(bytes);
  }
  void copy_in(const void* host, void* device, Index bytes) override {
    std::memcpy(device, host, bytes);
  }
  void copy_out(const void* device, void* host, Index bytes) override {
    std::memcpy(host, device, bytes);
  }

 private:
  void execute(const ops::Product& op) override { product(op, bf16_, threads_); }
  void execute(const ops::Projection& op) override { run_in_steps(op); }
  void execute(const ops::Gather& op) override { gather(op, threads_); }
  void execute(const ops::Combine& op) override { combine(op, threads_); }
  void execute(const ops::Normalize& op) override { normalize(op, threads_); }
  void execute(const ops::Activate& op) override { activate(op, threads_); }
  void execute(const ops::Rotate& op) override { rotate(op, threads_); }
  void execute(const ops::Attention& op) override { attention(op, threads_); }
  void execute(const ops::Predict& op) override { predict(op, threads_); }
  void execute(const ops::TopK& op) override { top_k(op, threads_); }
  void execute(const ops::BlockNorms& op) override { block_norms(op, threads_); }
  void execute(const ops::MaxPool& op) override { max_pool(op, threads_); }
  void execute(const ops::Survey& op) override { survey(op, threads_); }
  void execute(const ops::SoluNorm& op) override { solu_norm(op, threads_); }
  void execute(const ops::NormalizeGradient& op) override { normalize_gradient(op, threads_); }
  void execute(const ops::ActivateGradient& op) override { activate_gradient(op, threads_); }
  void execute(const ops::AttentionGradient& op) override { attention_gradient(op, threads_); }
  void execute(const ops::BlockProducts& op) override { block_products(op, threads_); }
  void execute(const ops::LossGradient& op) override { loss_gradient(op, threads_); }
  void execute(const ops::Scatter& op) override { scatter(op, threads_); }
  void execute(const ops::AdamW& op) override { adamw(op, threads_); }
  void execute(const ops::Sparsify& op) override { sparsify(op, threads_); }
  void execute(const ops::SparseProduct& op) override { sparse_product(op, threads_); }
  void execute(const ops::SampledProduct& op) override { sampled_product(op, threads_); }

  int threads_;
  bool bf16_;
  std::shared_ptr<MemoryPool> pool_ = std::make_shared<MemoryPool>(allocate_host, kIdleLimit);
};

}  // namespace

std::shared_ptr<Backend> make_backend(int threads, Precision wanted) {
  return std::make_shared<CpuBackend>(threads, wanted == Precision::Bf16 && has_bf16());
}

}  // namespace residua::cpu
