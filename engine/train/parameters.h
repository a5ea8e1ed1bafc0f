#pragma once

#include "engine/core/json.h"
#include "engine/model/model.h"
#include "engine/train/recipe.h"

namespace residua::train {

/// As a config.json of Residua's own format, which is also a `HookedTransformerConfig`.
Json config_of(const ModelRecipe& recipe, const Vocabulary& vocabulary);

/// One tensor of a model, under TransformerLens's name.
struct Parameter {
  /// In the order that they lie in memory, which `Parameters` and saved runs depend on.
  enum class Kind { Decayed, Plain, Fixed };

  std::string name;
  Kind kind = Kind::Plain;
  std::vector<Index> shape;  ///< As it is saved.
  Index rows = 0;            ///< As the forward pass reads it.
  Index cols = 0;
  Index offset = 0;

  Index size() const { return rows * cols; }
  /// Queries, keys and values are saved head by head.
  std::vector<float> saved_from(std::span<const float> block) const;
  void place(std::span<const float> saved, std::span<float> block) const;
};

/// A model whose weights lie in one block, so that the optimiser takes them all at once. The
/// gradient, and each of the optimiser's moments, is a block of the same layout.
class Parameters {
 public:
  static constexpr Index kBlockCols = 1024;

  /// The weights are not set. Throws if training them would not fit in the backend's memory.
  Parameters(const ModelRecipe& recipe, const Vocabulary& vocabulary,
             std::shared_ptr<Backend> backend);

  const Model& model() const { return model_; }
  const std::vector<Parameter>& list() const { return list_; }
  const Tensor& weights() const { return weights_; }
  /// Of zeros.
  Tensor make_block() const;
  /// The rows of a block that hold this kind.
  MatrixRef rows_of(const MatrixRef& block, Parameter::Kind kind) const;
  /// The part of `block` that stands where `weight` does among the weights.
  MatrixRef beside(const ConstMatrixRef& weight, const MatrixRef& block) const;
  bool trains_positions() const { return !sinusoids_; }
  Index count() const;

  /// Each tensor has its own stream of numbers, so arms that differ in one share the rest.
  void initialize(std::uint64_t seed) const;
  void load(std::span<const float> values, const MatrixRef& block) const;

 private:
  void declare(Weight& weight, const std::string& name, const std::vector<Index>& shape,
               Parameter::Kind kind);
  void declare_layer(LayerWeights& w, const std::string& block);

  Model model_;
  bool sinusoids_;
  std::vector<Parameter> list_;
  std::vector<Weight*> declared_;
  std::array<Index, 4> first_rows_{};
  Tensor weights_;
};

}  // namespace residua::train
