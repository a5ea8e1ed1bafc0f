#pragma once

#include <map>
#include <mutex>

#include "engine/circuits/algebra.h"
#include "engine/core/choices.h"
#include "engine/model/model.h"

namespace residua {

/// What stands for a token in the residual stream.
enum class Embedding {
  Auto,    ///< `Mlp0` for a reader after the first MLP, else `Normed`.
  Raw,     ///< Its row of W_E.
  Normed,  ///< That row through the norm, as a head reads it.
  Mlp0,    ///< The row plus the first MLP's output for it alone, then normed.
};

constexpr auto choices_of(Embedding) {
  using enum Embedding;
  return std::to_array<Choice<Embedding>>({{Auto, "auto", "Automatic"},
                                           {Raw, "raw", "Raw"},
                                           {Normed, "normed", "Normalised"},
                                           {Mlp0, "mlp0", "Plus MLP 0"}});
}

/// A model's weights as the weight analyses read them. Folded, a norm's gain belongs to the
/// matrices that read it, and what LayerNorm and the softmax cannot see is centred away. Each
/// matrix is made when it is asked for: there is no second copy of the model. Safe to use from
/// several threads.
class FoldedModel {
 public:
  explicit FoldedModel(std::shared_ptr<const Model> model, bool folded = true)
      : model_(std::move(model)), folded_(folded) {}

  const Model& model() const { return *model_; }
  const Architecture& architecture() const { return model_->architecture; }
  bool folded() const { return folded_; }
  Provenance provenance() const;
  /// Tells this model, its settings and its device's precision from any other.
  std::string cache_key() const;

  /// W_Q W_Kᵀ, with no biases and no 1/√d_head. If the layer is rotary, for a key `distance` back.
  LowRank qk(HeadId head, Index distance = 0) const;
  /// The same for positions, which a shortformer adds after the norm.
  LowRank positional_qk(HeadId head) const;
  /// W_V W_O.
  LowRank ov(HeadId head) const;

  // In each of these, a row is a direction in the residual stream.
  Matrix embedding(Index first, Index count) const;
  Matrix positions() const;
  Matrix unembedding(Index first, Index count) const;
  Matrix unembedding(std::span<const TokenId> ids) const;
  /// What feeds each neuron's activation function.
  Matrix neuron_inputs(Index layer) const;
  Matrix neuron_outputs(Index layer) const;

  /// One row: the mean over the vocabulary of the unembedding as loaded.
  Matrix mean_unembedding() const;

  /// `x` W_U, without making W_U.
  Matrix logits(const Matrix& x) const;

  /// For a reader in `layer`. Throws if the model has no such vectors.
  Embedding resolve(Embedding embedding, Index layer) const;
  /// [d_vocab, d_model], for a resolved embedding. The last two asked for are kept.
  Matrix token_vectors(Embedding embedding, const Task& task) const;

 private:
  Matrix matrix(const Weight& x) const { return Matrix::of(*model_->backend, x); }
  Matrix head_columns(HeadId head, HeadInput input, Index position = 0) const;
  Matrix as_reader(const Matrix& directions, const Norm& norm, NormKind kind) const;
  Matrix as_writer(const Matrix& directions, const Norm& output_norm) const;
  Matrix as_unembedding(const Matrix& columns) const;
  Matrix make_token_vectors(Embedding embedding, const Task& task) const;

  std::shared_ptr<const Model> model_;
  bool folded_;
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<Embedding, Matrix>> token_vectors_;
  mutable std::once_flag has_mean_;
  mutable Matrix mean_unembedding_;
};

/// Directions after a norm as directions before it, but for its scale.
Matrix through_norm(const Matrix& directions, const Norm& norm, NormKind kind);
/// Rows before a norm as rows after it, but for its scale and its bias.
Matrix after_norm(const Matrix& x, const Norm& norm, NormKind kind);

/// Calls `use(first, count)` for stretches of a vocabulary, reporting progress.
void for_each_stretch(Index size, const char* stage, const Task& task,
                      const std::function<void(Index, Index)>& use);

}  // namespace residua
