#include "engine/checkpoint/untrained.h"

#include "engine/core/digest.h"
#include "engine/core/random.h"

namespace residua {
namespace {

// A matrix's standard deviation is this over the square root of its number of inputs.
constexpr double kInitialScale = 0.6;

class Randomizer {
 public:
  Randomizer(Backend& backend, std::uint64_t seed) : backend_(backend), random_(seed) {}

  void draw(Weight& weight, double deviation) {
    replace(weight, [&] { return static_cast<float>(deviation) * random_.normal(); });
  }

  /// Layers that write to the residual stream are scaled down by the model's `depth`.
  void draw(Linear& linear, Index depth = 1) {
    draw(linear.matrix, kInitialScale / std::sqrt(linear.matrix.rows * depth));
    fill(linear.bias, 0);
  }

  void reset(Norm& norm) {
    fill(norm.gain, 1);
    fill(norm.bias, 0);
  }

  void fill(Weight& weight, float value) {
    replace(weight, [value] { return value; });
  }

 private:
  template <class Next>
  void replace(Weight& weight, Next next) {
    if (weight.rows == 0) return;
    std::vector<float> values(weight.rows * weight.cols);
    for (float& value : values) value = next();
    const Tensor made = backend_.upload(values, weight.cols);
    weight = {made, made.buffer};
  }

  Backend& backend_;
  Random random_;
};

// They share one block, which is freed here so that there are never two copies. Their shapes stay.
void release_matrices(Weights& weights) {
  const auto release = [](Weight& weight) {
    weight = {{.rows = weight.rows, .cols = weight.cols}};
  };
  for (Weight* each : {&weights.embed, &weights.pos_embed, &weights.unembed.matrix}) release(*each);
  for (LayerWeights& w : weights.layers) {
    for (Linear* each : {&w.q, &w.k, &w.v, &w.o, &w.mlp_in, &w.mlp_gate, &w.mlp_out})
      release(each->matrix);
  }
}

}  // namespace

void forget_training(Model& model, const Task& task) {
  model.weights_hash = sha256(std::string(kUntrainedPrefix) + model.weights_hash);
  Randomizer randomizer(*model.backend, std::stoull(model.weights_hash.substr(0, 15), nullptr, 16));
  Weights& weights = model.weights;
  const bool is_tied = weights.unembed.matrix.data == weights.embed.data;
  release_matrices(weights);
  randomizer.draw(weights.embed, 1);
  randomizer.draw(weights.pos_embed, 1);
  const Index depth = std::ssize(weights.layers);
  for (Index i = 0; i < depth; ++i) {
    task.report({"Drawing random weights", i, depth});
    LayerWeights& layer = weights.layers[i];
    for (Linear* reader : {&layer.q, &layer.k, &layer.v, &layer.mlp_in, &layer.mlp_gate})
      randomizer.draw(*reader);
    for (Linear* writer : {&layer.o, &layer.mlp_out}) randomizer.draw(*writer, depth);
    for (Norm* norm : {&layer.ln1, &layer.ln1_post, &layer.q_norm, &layer.k_norm, &layer.ln2,
                       &layer.ln2_post, &layer.mlp_ln})
      randomizer.reset(*norm);
    randomizer.fill(layer.gated_bias, 0);
  }
  randomizer.reset(weights.ln_final);
  if (!is_tied) return randomizer.draw(weights.unembed);
  weights.unembed.matrix = weights.embed.transposed();
  randomizer.fill(weights.unembed.bias, 0);
}

}  // namespace residua
