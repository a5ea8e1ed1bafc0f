#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/compute/gradient_ops.h"
#include "engine/compute/sparse_ops.h"
#include "engine/core/choices.h"

namespace residua {

/// Of the factors in a product. Everything else, sums included, is always float32.
enum class Precision { Float32, Tf32, Bf16, Fp16 };

constexpr auto choices_of(Precision) {
  return std::to_array<Choice<Precision>>({{Precision::Float32, "float32", "Float32"},
                                           {Precision::Tf32, "tf32", "TF32"},
                                           {Precision::Bf16, "bf16", "BF16"},
                                           {Precision::Fp16, "fp16", "FP16"}});
}
inline constexpr auto kPrecisions = values_of<Precision>();

/// The type of the weights that this precision multiplies as they are stored.
constexpr DType stored_type_of(Precision precision) {
  return precision == Precision::Bf16   ? DType::BF16
         : precision == Precision::Fp16 ? DType::F16
                                        : DType::F32;
}

/// Waits for a copy that is on its way to the host. The bytes last as long as this function does.
using Download = std::function<const void*()>;

/// The seam between the engine and a device. Safe to use from several threads at once.
class Backend {
 public:
  enum class Lifetime {
    Scratch,   ///< Comes from a pool, and returns to it.
    Resident,  ///< Lives as long as a model.
  };

  /// The most that one call of `fill` writes.
  static constexpr Index kMostFilled = 4 << 20;

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// As `--device` spells it.
  virtual std::string name() const = 0;
  virtual std::string description() const = 0;
  virtual Precision precision() const { return Precision::Float32; }
  /// Whether this device could be opened in that precision.
  virtual bool supports(Precision other) const { return other == precision(); }
  /// That of the two products inside attention.
  virtual Precision attention_precision() const { return Precision::Float32; }
  /// Whether its memory is the host's, and its operations have finished when they return.
  virtual bool is_host() const { return true; }
  /// The versions of any libraries that its results depend on.
  virtual std::string libraries() const { return ""; }
  virtual Index free_memory() const = 0;
  /// Gives the host back any of its memory that the pool is keeping for reuse.
  virtual void release_host_memory() {}
  /// How many host threads may work for this backend.
  virtual int threads() const = 0;

  /// Uninitialised. Throws `Error` if the memory is not there.
  virtual Buffer allocate(Index bytes, Lifetime lifetime) = 0;
  virtual void copy_in(const void* host, void* device, Index bytes) = 0;
  virtual void copy_out(const void* device, void* host, Index bytes) = 0;

  /// A `copy_in` whose bytes `write` puts where the backend can best take them from.
  virtual void fill(void* device, Index bytes, const std::function<void(char* host)>& write);
  /// A `copy_out` of the bytes as they are now, which does not hold up the work that follows.
  virtual Download start_download(const void* device, Index bytes);

  Tensor tensor(Index rows, Index cols);
  Tensor zeros(Index rows, Index cols);
  Tensor upload(std::span<const float> values, Index cols);
  /// A contiguous float32 copy.
  Tensor clone(const ConstMatrixRef& x);
  std::vector<float> download(const ConstMatrixRef& x);

  /// Shapes are checked here, once, for every backend.
  template <class Op>
  void run(const Op& op) {
    ops::validate(op);
    execute(op);
  }

 protected:
  /// For a backend that fuses nothing.
  void run_in_steps(const ops::Projection& op);

 private:
  virtual void execute(const ops::Product& op) = 0;
  virtual void execute(const ops::Projection& op) = 0;
  virtual void execute(const ops::Gather& op) = 0;
  virtual void execute(const ops::Combine& op) = 0;
  virtual void execute(const ops::Normalize& op) = 0;
  virtual void execute(const ops::Activate& op) = 0;
  virtual void execute(const ops::Rotate& op) = 0;
  virtual void execute(const ops::Attention& op) = 0;
  virtual void execute(const ops::Predict& op) = 0;
  virtual void execute(const ops::TopK& op) = 0;
  virtual void execute(const ops::BlockNorms& op) = 0;
  virtual void execute(const ops::MaxPool& op) = 0;
  virtual void execute(const ops::Survey& op) = 0;
  virtual void execute(const ops::SoluNorm& op) = 0;
  virtual void execute(const ops::NormalizeGradient& op) = 0;
  virtual void execute(const ops::ActivateGradient& op) = 0;
  virtual void execute(const ops::AttentionGradient& op) = 0;
  virtual void execute(const ops::BlockProducts& op) = 0;
  virtual void execute(const ops::LossGradient& op) = 0;
  virtual void execute(const ops::Scatter& op) = 0;
  virtual void execute(const ops::AdamW& op) = 0;
  virtual void execute(const ops::Sparsify& op) = 0;
  virtual void execute(const ops::SparseProduct& op) = 0;
  virtual void execute(const ops::SampledProduct& op) = 0;
};

}  // namespace residua
