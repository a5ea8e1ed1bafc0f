#pragma once

#include "engine/checkpoint/dictionary/coder_file.h"
#include "engine/circuits/algebra.h"

namespace residua {

/// What a coder makes of some rows.
struct Code {
  Matrix features;  ///< [rows, features]
  /// If the coder scales each token: what each row was divided by, and for an autoencoder what its
  /// decoding is multiplied by. Otherwise they are empty.
  std::vector<float> input_scales;
  std::vector<float> output_scales;
};

/// One layer's autoencoder or transcoder on a backend. It knows nothing of models: its rows are
/// those that its taps give.
class Coder {
 public:
  Coder(const CoderFile& file, std::shared_ptr<Backend> backend, const Task& task = {});

  Index size() const { return encoder_.cols; }
  Code encode(const Matrix& x) const;
  /// The sum of the next three.
  Matrix decode(const Code& code, const Matrix& x) const;
  Matrix from_features(const Code& code) const;
  /// The decoder's bias, and any mean that scaling took away.
  Matrix from_bias(const Code& code, const Matrix& x) const;
  /// Empty if there is no skip connection.
  Matrix from_skip(const Matrix& x) const { return skip_ ? x * skip_ : Matrix{}; }

  /// A row for each of some features: the gradient of its activation while it is active, and what
  /// it writes. Both leave out any scaling of tokens.
  Matrix inputs(Index first, Index count) const;
  Matrix outputs(Index first, Index count) const {
    return decoder_.row_range(first, count).scaled_by({});
  }
  Matrix outputs(std::span<const std::int32_t> features) const { return decoder_.picked(features); }
  /// The product of each row with what each feature writes: [rows, features].
  Matrix along_outputs(const Matrix& rows) const { return rows * decoder_.transposed(); }

 private:
  void fold(const CoderFile& file);
  Matrix row_of(std::span<const float> values) const;

  std::shared_ptr<Backend> backend_;
  TokenScaling scaling_;
  bool undoes_scaling_;
  bool subtracts_bias_;
  Index k_ = 0;
  Index groups_ = 1;
  Matrix encoder_, encoder_bias_, decoder_, decoder_bias_, skip_;
  Matrix thresholds_, gain_, bias_;  // as `ops::Sparsify` takes them
};

}  // namespace residua
