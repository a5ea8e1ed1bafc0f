#pragma once

#include "engine/circuits/algebra.h"
#include "engine/train/dictionary/sparse_rows.h"

namespace residua::train {

/// A row for each token. An autoencoder's targets are its inputs.
struct ActivationBatch {
  Matrix inputs;
  Matrix targets;
};

struct TopKShape {
  Index input_width = 0;
  Index output_width = 0;
  Index features = 0;
  Index k = 0;
  bool transcodes = false;
  Index dead_after_steps = 0;  ///< A feature is dead once it has been silent for this many.
};

/// features = top_k(x encoder + encoder_bias), and output = features decoder + decoder_bias.
struct TopKWeights {
  Matrix encoder, encoder_bias, decoder, decoder_bias;
};

/// Trains a TopK dictionary with Adam (Gao et al., 2024), on whatever batches it is given. It works
/// on rows that are centred and scaled to unit variance, as the first batch has them.
class TopKTrainer {
 public:
  /// Of one batch, before the step that it led to.
  struct Measures {
    double variance_explained = 0;
    double l0 = 0;
    double dead_share = 0;
  };

  TopKTrainer(Backend& backend, const TopKShape& shape);

  Backend& backend() const { return backend_; }
  void initialize(const ActivationBatch& first, std::uint64_t seed);
  /// Steps count from 1. If the loss is not finite, nothing changes and the variance is NaN.
  Measures step(const ActivationBatch& batch, Index step, double rate);

  /// For the rows as they are given, with the centring and scaling folded in.
  TopKWeights weights() const;
  /// All that it carries from one step to the next, by name. To resume, fill these in.
  std::vector<std::pair<std::string, Tensor>> state() const;

 private:
  struct Block {
    Block(Backend& backend, Index rows, Index cols);
    Tensor weights, gradient, mean, square;
  };

  // How one side's rows are standardised.
  struct Standard {
    Standard(Backend& backend, Index width);
    void fit(const Matrix& rows) const;
    Matrix apply(const Matrix& rows) const;
    Tensor gain, bias;
  };

  Matrix matrix(const Tensor& x) const { return Matrix::of(backend_, x); }
  SparseRows encode(const Matrix& x) const;
  void find_gradients(const Matrix& x, SparseRows features, const Matrix& d_output) const;
  void add_revival_gradients(const Matrix& x, const Matrix& error, double squared_error,
                             std::vector<std::int32_t> dead, Index step) const;
  void keep_decoder_gradient_tangent() const;
  void update(Index step, double rate) const;
  void normalize_decoder() const;

  Backend& backend_;
  TopKShape shape_;
  Block encoder_;  // a row for each feature, like the decoder
  Block encoder_bias_;
  Block decoder_;
  Block decoder_bias_;
  Standard inputs_;
  Standard targets_;
  Tensor last_fired_;  // the step, for each feature
};

}  // namespace residua::train
