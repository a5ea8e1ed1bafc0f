#include "engine/compute/cuda/cuda_backend.h"

#include "engine/compute/cuda/kernels.h"
#include "engine/compute/cuda/products.h"
#include "engine/core/error.h"

namespace residua::cuda {
namespace {

bool has_arithmetic(const cudaDeviceProp& card, Precision precision) {
  constexpr int kAmpere = 8;
  return card.major >= kAmpere || precision == Precision::Float32 || precision == Precision::Fp16;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const cudaDeviceProp& card, Precision precision, int threads, const Limits& limits,
              int number)
      : card_(card),
        precision_(precision),
        threads_(threads),
        stream_(limits, number),
        products_(stream_, precision) {}

  std::string name() const override { return "cuda"; }
  std::string description() const override {
    return std::string(card_.name) + ", " + key_of(precision_);
  }
  Precision precision() const override { return precision_; }
  bool supports(Precision other) const override { return has_arithmetic(card_, other); }
  Precision attention_precision() const override { return precision_; }
  bool is_host() const override { return false; }
  std::string libraries() const override { return products_.version(); }
  Index free_memory() const override { return stream_.free_memory(); }
  int threads() const override { return threads_; }

  Buffer allocate(Index bytes, Lifetime lifetime) override {
    return lifetime == Lifetime::Scratch ? stream_.scratch(bytes) : stream_.resident(bytes);
  }
  void copy_in(const void* host, void* device, Index bytes) override {
    stream_.copy_in(host, device, bytes);
  }
  void copy_out(const void* device, void* host, Index bytes) override {
    stream_.copy_out(device, host, bytes);
  }
  void fill(void* device, Index bytes, const std::function<void(char*)>& write) override {
    stream_.fill(device, bytes, write);
  }
  Download start_download(const void* device, Index bytes) override {
    return stream_.start_download(device, bytes);
  }

 private:
  void execute(const ops::Product& op) override { products_.run(op); }
  void execute(const ops::Projection& op) override { products_.run(op); }
  void execute(const ops::Gather& op) override { gather(op, stream_); }
  void execute(const ops::Combine& op) override { stream_.combine(op); }
  void execute(const ops::Normalize& op) override {
    normalize(op, destination_of(op.out), stream_);
  }
  void execute(const ops::Activate& op) override { activate(op, destination_of(op.out), stream_); }
  void execute(const ops::Rotate& op) override { rotate(op, stream_); }
  void execute(const ops::Attention& op) override { attention(op, products_, stream_); }
  void execute(const ops::Predict& op) override { predict(op, stream_); }
  void execute(const ops::TopK& op) override { top_k(op, stream_); }
  void execute(const ops::BlockNorms& op) override { block_norms(op, stream_); }
  void execute(const ops::MaxPool& op) override { max_pool(op, stream_); }
  void execute(const ops::Survey& op) override { survey(op, stream_); }
  void execute(const ops::SoluNorm& op) override { solu_norm(op, stream_); }
  void execute(const ops::NormalizeGradient& op) override { normalize_gradient(op, stream_); }
  void execute(const ops::ActivateGradient& op) override { activate_gradient(op, stream_); }
  void execute(const ops::AttentionGradient& op) override {
    attention_gradient(op, products_, stream_);
  }
  void execute(const ops::BlockProducts& op) override { block_products(op, stream_); }
  void execute(const ops::LossGradient& op) override { loss_gradient(op, stream_); }
  void execute(const ops::Scatter& op) override { scatter(op, stream_); }
  void execute(const ops::AdamW& op) override { adamw(op, stream_); }
  void execute(const ops::Sparsify& op) override { sparsify(op, stream_); }
  void execute(const ops::SparseProduct& op) override { sparse_product(op, stream_); }
  void execute(const ops::SampledProduct& op) override { sampled_product(op, stream_); }

  cudaDeviceProp card_;
  Precision precision_;
  int threads_;
  Stream stream_;
  Products products_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Precision precision, int threads, const Limits& limits,
                                      int card) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, card), "starting");
  if (!has_arithmetic(properties, precision)) {
    throw Error(
        std::string("The ") + properties.name + " has no " + key_of(precision) + " arithmetic",
        "Use --precision float32 or fp16");
  }
  Limits own = limits;
  own.idle_bytes = std::min(limits.idle_bytes, static_cast<Index>(properties.totalGlobalMem / 8));
  return std::make_unique<CudaBackend>(properties, precision, threads, own, card);
}

}  // namespace residua::cuda
