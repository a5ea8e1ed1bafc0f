#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/compute/training_ops.h"
#include "engine/core/choices.h"

namespace residua {

/// Of the factors in a product. Everything else, sums included, is always float32.
enum class Precision { Float32, Tf32, Bf16 };

constexpr auto choices_of(Precision) {
  return std::to_array<Choice<Precision>>({{Precision::Float32, "float32", "Float32"},
                                           {Precision::Tf32, "tf32", "TF32"},
                                           {Precision::Bf16, "bf16", "BF16"}});
}
inline constexpr auto kPrecisions = values_of<Precision>();

/// The seam between the engine and a device. Safe to use from several threads at once.
class Backend {
 public:
  enum class Lifetime {
    Scratch,   ///< Comes from a pool, and returns to it.
    Resident,  ///< Lives as long as a model.
  };

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// As `--device` spells it.
  virtual std::string name() const = 0;
  virtual std::string description() const = 0;
  virtual Precision precision() const { return Precision::Float32; }
  virtual Index free_memory() const = 0;
  /// How many host threads may work for this backend.
  virtual int threads() const = 0;

  /// Uninitialised. Throws `Error` if the memory is not there.
  virtual Buffer allocate(Index bytes, Lifetime lifetime) = 0;
  virtual void copy_in(const void* host, void* device, Index bytes) = 0;
  virtual void copy_out(const void* device, void* host, Index bytes) = 0;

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

 private:
  virtual void execute(const ops::Product& op) = 0;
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
  virtual void execute(const ops::LossGradient& op) = 0;
  virtual void execute(const ops::Scatter& op) = 0;
  virtual void execute(const ops::AdamW& op) = 0;
};

}  // namespace residua
