#include "engine/train/dictionary/top_k_trainer.h"

#include <cmath>

#include "engine/core/random.h"

namespace residua::train {
namespace {

double sum_of_squares(const Matrix& x) {
  double sum = 0;
  for (const double length : lengths_of(x)) sum += length * length;
  return sum;
}

Matrix times(const Matrix& x, double factor) {
  const Tensor out = x.backend->tensor(x.rows, x.cols);
  x.backend->run(ops::Combine{x, out, static_cast<float>(factor)});
  return Matrix::of(*x.backend, out);
}

Matrix column_sums(const Matrix& x) { return times(x.mean_row(), static_cast<double>(x.rows)); }

void fill_with(Backend& backend, const Tensor& tensor, std::span<const float> values) {
  backend.copy_in(values.data(), tensor.data, std::ssize(values) * 4);
}

}  // namespace

TopKTrainer::Block::Block(Backend& backend, Index rows, Index cols)
    : weights(backend.zeros(rows, cols)),
      gradient(backend.zeros(rows, cols)),
      mean(backend.zeros(rows, cols)),
      square(backend.zeros(rows, cols)) {}

TopKTrainer::Standard::Standard(Backend& backend, Index width)
    : gain(backend.zeros(1, width)), bias(backend.zeros(1, width)) {}

void TopKTrainer::Standard::fit(const Matrix& rows) const {
  const Matrix mean = rows.mean_row();
  const double variance = sum_of_squares(rows - mean) / static_cast<double>(rows.rows * rows.cols);
  const auto factor = static_cast<float>(variance > 0 ? 1 / std::sqrt(variance) : 1);
  fill_with(*rows.backend, gain, std::vector(rows.cols, factor));
  rows.backend->run(ops::Combine{mean, bias, -factor});
}

Matrix TopKTrainer::Standard::apply(const Matrix& rows) const {
  const Tensor out = rows.backend->tensor(rows.rows, rows.cols);
  rows.backend->run(ops::Normalize{rows, out, ops::NormKind::None, 0, gain, bias});
  return Matrix::of(*rows.backend, out);
}

TopKTrainer::TopKTrainer(Backend& backend, const TopKShape& shape)
    : backend_(backend),
      shape_(shape),
      encoder_(backend, shape.features, shape.input_width),
      encoder_bias_(backend, 1, shape.features),
      decoder_(backend, shape.features, shape.output_width),
      decoder_bias_(backend, 1, shape.output_width),
      inputs_(backend, shape.input_width),
      targets_(backend, shape.output_width),
      last_fired_(backend.zeros(1, shape.features)) {}

// An autoencoder's decoder starts as its encoder, and a transcoder's as zero.
void TopKTrainer::initialize(const ActivationBatch& first, std::uint64_t seed) {
  inputs_.fit(first.inputs);
  targets_.fit(first.targets);
  Random random(seed);
  std::vector<float> values(shape_.features * shape_.input_width);
  const float size = 1 / std::sqrt(static_cast<float>(shape_.input_width));
  for (float& value : values) value = size * random.normal();
  fill_with(backend_, encoder_.weights, values);
  if (shape_.transcodes) return;
  fill_with(backend_, decoder_.weights, values);
  normalize_decoder();
}

SparseRows TopKTrainer::encode(const Matrix& x) const {
  const Index at_once =
      std::max<Index>((backend_.is_host() ? 8 << 20 : 256 << 20) / shape_.features, 256);
  SparseRows features;
  for (Index first = 0; first < x.rows; first += at_once) {
    const Tensor pre = backend_.tensor(std::min(at_once, x.rows - first), shape_.features);
    backend_.run(ops::Product{x.row_range(first, pre.rows), matrix(encoder_.weights).transposed(),
                              pre, encoder_bias_.weights});
    std::vector<std::int32_t> columns(pre.rows * shape_.k);
    std::vector<float> values(columns.size());
    backend_.run(ops::TopK{pre, shape_.k, columns, values});
    for (Index i = 0; i < std::ssize(values); ++i) {
      if (values[i] > 0) features.add(columns[i], values[i]);
      if ((i + 1) % shape_.k == 0) features.end_row();
    }
  }
  return features;
}

// Only the active features have gradients, so every product is sparse.
void TopKTrainer::find_gradients(const Matrix& x, SparseRows features,
                                 const Matrix& d_output) const {
  const SparseRows by_feature = features.transposed(shape_.features);
  backend_.run(
      ops::SparseProduct{by_feature.pattern(), by_feature.values, d_output, decoder_.gradient});
  backend_.run(ops::Combine{column_sums(d_output), decoder_bias_.gradient});

  backend_.run(
      ops::SampledProduct{features.pattern(), d_output, decoder_.weights, features.values});
  const SparseRows d_features = features.transposed(shape_.features);
  backend_.run(ops::SparseProduct{d_features.pattern(), d_features.values, x, encoder_.gradient});
  std::vector<float> d_bias(shape_.features);
  for (std::size_t i = 0; i < features.values.size(); ++i)
    d_bias[features.columns[i]] += features.values[i];
  fill_with(backend_, encoder_bias_.gradient, d_bias);
}

// The auxiliary loss: the largest of the dead features are trained to predict what is left.
void TopKTrainer::add_revival_gradients(const Matrix& x, const Matrix& error, double squared_error,
                                        std::vector<std::int32_t> dead, Index step) const {
  constexpr double kWeight = 1.0 / 32;
  const Index most_active = std::max<Index>(shape_.output_width / 2, 1);
  // If very many are dead, they take turns, which bounds the cost of a step.
  if (std::ssize(dead) > 4 * most_active) {
    Random(step).shuffle(dead);
    dead.resize(4 * most_active);
    std::ranges::sort(dead);
  }
  const Index count = std::ssize(dead);
  const Matrix decoder = matrix(decoder_.weights).picked(dead);
  const Matrix bias =
      matrix(encoder_bias_.weights).transposed().picked(dead).transposed().scaled_by({});
  const Tensor features = backend_.tensor(x.rows, count);
  backend_.run(ops::Product{x, matrix(encoder_.weights).picked(dead).transposed(), features, bias});
  backend_.run(ops::Sparsify{.x = features, .k = count > most_active ? most_active : 0});

  const Matrix d_output = times(matrix(features) * decoder + error, 2 * kWeight / squared_error);
  const Tensor d_features = backend_.tensor(x.rows, count);
  backend_.run(ops::Product{d_output, decoder.transposed(), d_features});
  backend_.run(ops::ActivateGradient{features, d_features, ops::Activation::Relu});

  SparseRows chosen;
  for (const std::int32_t feature : dead) {
    chosen.add(feature, 1);
    chosen.end_row();
  }
  const SparseRows back = chosen.transposed(shape_.features);
  const auto add = [&](const Matrix& rows, const MatrixRef& gradient) {
    backend_.run(ops::SparseProduct{back.pattern(), back.values, rows, gradient, true});
  };
  add(matrix(features).transposed() * d_output, decoder_.gradient);
  add(matrix(d_features).transposed() * x, encoder_.gradient);
  add(column_sums(matrix(d_features)).transposed().scaled_by({}),
      encoder_bias_.gradient.reshaped(1));
}

void TopKTrainer::keep_decoder_gradient_tangent() const {
  const Tensor products = backend_.tensor(shape_.features, 1);
  backend_.run(ops::BlockProducts{decoder_.gradient, decoder_.weights, products});
  SparseRows diagonal;
  for (const float along : backend_.download(products)) {
    diagonal.add(std::ssize(diagonal.values), -along);
    diagonal.end_row();
  }
  backend_.run(ops::SparseProduct{diagonal.pattern(), diagonal.values, decoder_.weights,
                                  decoder_.gradient, true});
}

void TopKTrainer::normalize_decoder() const {
  const Index width = shape_.output_width;
  const Tensor gain =
      backend_.upload(std::vector(width, 1 / std::sqrt(static_cast<float>(width))), width);
  backend_.run(
      ops::Normalize{decoder_.weights, decoder_.weights, ops::NormKind::Rms, 1e-20F, gain});
}

void TopKTrainer::update(Index step, double rate) const {
  constexpr double kBeta1 = 0.9;
  constexpr double kBeta2 = 0.999;
  if (!shape_.transcodes) keep_decoder_gradient_tangent();
  const std::array blocks{&encoder_, &encoder_bias_, &decoder_, &decoder_bias_};
  double squares = 0;
  for (const Block* block : blocks) squares += sum_of_squares(matrix(block->gradient));
  const double second = std::sqrt(1 - std::pow(kBeta2, step));
  const ops::AdamSettings settings{
      .gradient_scale = static_cast<float>(std::min(1 / (std::sqrt(squares) + 1e-6), 1.0)),
      .beta1 = kBeta1,
      .beta2 = kBeta2,
      .rate = static_cast<float>(rate * second / (1 - std::pow(kBeta1, step))),
      .epsilon = static_cast<float>(1e-8 * second)};
  for (const Block* block : blocks)
    backend_.run(ops::AdamW{block->gradient, block->weights, block->mean, block->square, settings});
  if (!shape_.transcodes) normalize_decoder();
}

TopKTrainer::Measures TopKTrainer::step(const ActivationBatch& batch, Index step, double rate) {
  const Matrix x = inputs_.apply(batch.inputs);
  const Matrix target = shape_.transcodes ? targets_.apply(batch.targets) : x;
  const SparseRows features = encode(x);
  const Tensor sum = backend_.clone(matrix(decoder_bias_.weights).repeated(x.rows));
  backend_.run(
      ops::SparseProduct{features.pattern(), features.values, decoder_.weights, sum, true});
  backend_.run(ops::Combine{target, sum, -1, true});
  const Matrix error = matrix(sum);
  const double squared_error = sum_of_squares(error);
  if (!std::isfinite(squared_error)) return {NAN};

  std::vector<float> last_fired = backend_.download(last_fired_);
  for (const std::int32_t feature : features.columns)
    last_fired[feature] = static_cast<float>(step);
  fill_with(backend_, last_fired_, last_fired);
  std::vector<std::int32_t> dead;
  for (std::int32_t i = 0; i < shape_.features; ++i) {
    if (step - static_cast<Index>(last_fired[i]) >= shape_.dead_after_steps) dead.push_back(i);
  }
  const double variance = sum_of_squares(target - target.mean_row());
  const Measures measures{variance > 0 ? 1 - squared_error / variance : 0,
                          static_cast<double>(features.values.size()) / static_cast<double>(x.rows),
                          static_cast<double>(dead.size()) / static_cast<double>(shape_.features)};

  find_gradients(x, features, times(error, 2 / static_cast<double>(error.rows * error.cols)));
  if (!dead.empty() && squared_error > 0)
    add_revival_gradients(x, error, squared_error, dead, step);
  update(step, rate);
  return measures;
}

// Scaling every feature alike keeps their order, and leaves the decoder's rows as they are.
TopKWeights TopKTrainer::weights() const {
  const double input_gain = backend_.download(inputs_.gain)[0];
  const double undo = 1 / double{backend_.download(targets_.gain)[0]};
  const Matrix encoder = matrix(encoder_.weights).transposed();
  return {times(encoder, input_gain * undo),
          times(matrix(inputs_.bias) * encoder + matrix(encoder_bias_.weights), undo),
          matrix(decoder_.weights),
          times(matrix(decoder_bias_.weights) - matrix(targets_.bias), undo)};
}

std::vector<std::pair<std::string, Tensor>> TopKTrainer::state() const {
  std::vector<std::pair<std::string, Tensor>> all{{"input_gain", inputs_.gain},
                                                  {"input_bias", inputs_.bias},
                                                  {"target_gain", targets_.gain},
                                                  {"target_bias", targets_.bias},
                                                  {"last_fired", last_fired_}};
  for (const auto& [name, block] : {std::pair<std::string, const Block*>("encoder", &encoder_),
                                    {"encoder_bias", &encoder_bias_},
                                    {"decoder", &decoder_},
                                    {"decoder_bias", &decoder_bias_}}) {
    all.emplace_back(name, block->weights);
    all.emplace_back(name + ".mean", block->mean);
    all.emplace_back(name + ".square", block->square);
  }
  return all;
}

}  // namespace residua::train
