#include "engine/units/features/coder.h"

#include <cmath>

#include "engine/checkpoint/weight_loader.h"

namespace residua {
namespace {

template <class Change>
std::vector<float> each_changed(std::vector<float> values, Change change) {
  std::ranges::transform(values, values.begin(), change);
  return values;
}

}  // namespace

Coder::Coder(const CoderFile& file, std::shared_ptr<Backend> backend, const Task& task)
    : backend_(std::move(backend)),
      scaling_(file.scaling),
      undoes_scaling_(!file.is_transcoder()),
      subtracts_bias_(file.subtracts_bias),
      k_(file.sparsity == Sparsity::GroupMax ? 1 : file.k),
      groups_(file.sparsity == Sparsity::GroupMax ? file.k : 1) {
  const auto read = [&](WeightLoader& loader) {
    const auto vector = [&](const CoderFile::Part& part) {
      return part ? Matrix::of(*backend_, loader.vector(*part)) : Matrix{};
    };
    encoder_ = Matrix::of(*backend_, loader.matrix(file.encoder));
    decoder_ = Matrix::of(*backend_, loader.matrix(file.decoder));
    if (file.skip) skip_ = Matrix::of(*backend_, loader.matrix(*file.skip));
    encoder_bias_ = vector(file.encoder_bias);
    decoder_bias_ = vector(file.decoder_bias);
    thresholds_ = vector(file.threshold ? file.threshold : file.gate_bias);
    gain_ = vector(file.magnitude_log_gain);
    bias_ = vector(file.magnitude_bias);
    loader.finish();
  };
  WeightLoader measurer;
  read(measurer);
  WeightLoader loader(*backend_, measurer.room(), task);
  read(loader);
  for (const auto& mapped : file.weights.files) mapped->check_unchanged();
  fold(file);
}

Matrix Coder::row_of(std::span<const float> values) const {
  return Matrix::of(*backend_, backend_->upload(values, std::ssize(values)));
}

// Brings every kind to the one form that `encode` computes.
void Coder::fold(const CoderFile& file) {
  const auto exponential = [](float x) { return std::exp(x); };
  if (file.sparsity == Sparsity::Gated) {
    thresholds_ = row_of(each_changed(thresholds_.values(), std::negate()));
    gain_ = row_of(each_changed(gain_.values(), exponential));
  }
  if (file.threshold_is_log) thresholds_ = row_of(each_changed(thresholds_.values(), exponential));
  if (thresholds_ && thresholds_.cols != size())
    thresholds_ = row_of(std::vector(size(), thresholds_.values()[0]));
  if (file.rescales) {
    decoder_ = decoder_.scaled_by({});
    const std::vector<float> lengths = lengths_of(decoder_);
    encoder_ = encoder_.scaled_by(row_of(lengths));
    encoder_bias_ = encoder_bias_.scaled_by(row_of(lengths));
    decoder_ =
        decoder_.rows_times(each_changed(lengths, [](float x) { return x > 0 ? 1 / x : 0; }));
  }
  if (file.input_factor == 1) return;
  encoder_ = encoder_.rows_times(std::vector(encoder_.rows, file.input_factor));
  decoder_ = decoder_.rows_times(std::vector(size(), 1 / file.input_factor));
  decoder_bias_ = decoder_bias_.rows_times(std::array{1 / file.input_factor});
}

Code Coder::encode(const Matrix& x) const {
  Code code;
  Matrix input = scaling_ == TokenScaling::LayerNorm ? x.centred() : x;
  if (scaling_ != TokenScaling::None) {
    // SAELens's layer norm divides by the sample deviation plus this, and multiplies back without.
    const bool is_norm = scaling_ == TokenScaling::LayerNorm;
    const float root =
        std::sqrt(static_cast<float>(std::max<Index>(x.cols - (is_norm ? 1 : 0), 1)));
    const std::vector<float> sizes = each_changed(
        lengths_of(input), [&](float length) { return length > 0 || is_norm ? length / root : 1; });
    code.input_scales =
        each_changed(sizes, [&](float size) { return size + (is_norm ? 1e-5F : 0); });
    if (undoes_scaling_) code.output_scales = sizes;
    input = input.rows_times(each_changed(code.input_scales, [](float size) { return 1 / size; }));
  }
  if (subtracts_bias_) input = input - decoder_bias_;
  const Tensor features = backend_->tensor(x.rows, size());
  backend_->run(ops::Product{input, encoder_, features, encoder_bias_});
  backend_->run(ops::Sparsify{features, thresholds_, gain_, bias_, k_, groups_});
  code.features = Matrix::of(*backend_, features);
  return code;
}

Matrix Coder::from_features(const Code& code) const {
  return (code.features * decoder_).rows_times(code.output_scales);
}

Matrix Coder::from_bias(const Code& code, const Matrix& x) const {
  const Matrix bias = Matrix::of(*backend_, backend_->clone(decoder_bias_.repeated(x.rows)))
                          .rows_times(code.output_scales);
  return undoes_scaling_ && scaling_ == TokenScaling::LayerNorm ? bias + (x - x.centred()) : bias;
}

Matrix Coder::decode(const Code& code, const Matrix& x) const {
  const Matrix sum = from_features(code) + from_bias(code, x);
  return skip_ ? sum + from_skip(x) : sum;
}

Matrix Coder::inputs(Index first, Index count) const {
  Matrix rows = encoder_.col_range(first, count).transposed().scaled_by({});
  if (gain_) rows = rows.rows_times(gain_.col_range(first, count).values());
  return scaling_ == TokenScaling::LayerNorm ? rows.centred() : rows;
}

}  // namespace residua
