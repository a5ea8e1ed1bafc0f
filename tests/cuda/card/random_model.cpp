#include "tests/cuda/card/random_model.h"

#include <bit>
#include <cmath>

#include "engine/checkpoint/weight_loader.h"
#include "engine/core/random.h"

namespace residua::test {
namespace {

// Cuts the value short. What is too small for F16 becomes zero.
std::uint32_t bits_as(DType type, float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (type != DType::F16) return type == DType::F32 ? bits : bits >> 16;
  if (std::abs(value) < 0x1p-14F) return 0;
  return (bits >> 16 & 0x8000) | (((bits & 0x7FFFFFFF) >> 13) - (112 << 10));
}

class RandomWeights {
 public:
  RandomWeights(const Architecture& a, DType type, WeightLoader& loader)
      : a_(a), type_(type), is_llama_(a.positions == Positions::Rotary), loader_(loader) {}

  Weights all() {
    const Index d = a_.d_model;
    Weights w{.embed = loader_.matrix(draw(a_.d_vocab, d, 0, 0.5F))};
    if (!is_llama_) w.pos_embed = loader_.matrix(draw(a_.n_ctx, d, 0, 0.5F));
    for (Index layer = 0; layer < a_.n_layers; ++layer) {
      LayerWeights& own =
          w.layers.emplace_back(LayerWeights{.ln1 = norm(d),
                                             .ln1_post = norm(d),
                                             .q = linear(d, d),
                                             .k = linear(d, a_.n_kv_heads * a_.d_head),
                                             .v = linear(d, a_.n_kv_heads * a_.d_head),
                                             .q_norm = norm(a_.d_head),
                                             .k_norm = norm(a_.d_head),
                                             .o = linear(d, d),
                                             .ln2 = norm(d),
                                             .ln2_post = norm(d)});
      if (a_.mlp == MlpKind::Gated) own.mlp_gate = linear(d, a_.d_mlp);
      own.mlp_in = linear(d, a_.d_mlp);
      own.mlp_out = linear(a_.d_mlp, d);
    }
    w.ln_final = norm(d);
    w.unembed = is_llama_ ? linear(d, a_.d_vocab) : Linear{w.embed.transposed()};
    loader_.finish();
    return w;
  }

 private:
  // The rows of a large matrix overlap, so that billions of weights take only a few draws.
  StoredTensor draw(Index rows, Index cols, float centre, float spread) {
    const Index stride = rows * cols > 1 << 16 ? 7 : cols;
    std::string bytes;
    for (Index i = 0; i < (rows - 1) * stride + cols && !loader_.only_measures(); ++i) {
      const std::uint32_t bits = bits_as(type_, centre + random_.uniform(-spread, spread));
      bytes.append(reinterpret_cast<const char*>(&bits), width_of(type_));
    }
    StoredTensor tensor{.dtype = type_ == DType::F32   ? "F32"
                                 : type_ == DType::F16 ? "F16"
                                                       : "BF16",
                        .shape = {rows, cols},
                        .strides = {stride, 1},
                        .inflated = std::make_shared<const std::string>(std::move(bytes))};
    tensor.data = tensor.inflated->data();
    return tensor;
  }

  Linear linear(Index in, Index out) {
    const float spread = 1 / std::sqrt(static_cast<float>(in));
    if (is_llama_) return {loader_.matrix(draw(out, in, 0, spread)).transposed()};
    return {loader_.matrix(draw(in, out, 0, spread)), loader_.vector(draw(1, out, 0, 0.2F))};
  }

  Norm norm(Index size) {
    return {loader_.vector(draw(1, size, 1, 0.3F)), loader_.vector(draw(1, size, 0, 0.2F))};
  }

  const Architecture& a_;
  DType type_;
  bool is_llama_;
  WeightLoader& loader_;
  Random random_{0};
};

}  // namespace

Architecture gpt2_shaped(Index layers, Index heads, Index d_head, Index vocabulary) {
  return {
      .family = "GPT-2-shaped model",
      .n_layers = layers,
      .n_heads = heads,
      .n_kv_heads = heads,
      .d_model = heads * d_head,
      .d_head = d_head,
      .d_mlp = 4 * heads * d_head,
      .d_vocab = vocabulary,
      .d_vocab_out = vocabulary,
      .n_ctx = 1024,
      .attention = std::vector<LayerAttention>(layers, {1 / std::sqrt(static_cast<float>(d_head))}),
      .activation = Activation::GeluTanh};
}

Architecture llama_shaped(Index layers, Index heads, Index d_head, Index vocabulary) {
  Architecture a = gpt2_shaped(layers, heads, d_head, vocabulary);
  a.family = "Llama-shaped model";
  a.n_kv_heads = heads / 4;
  a.d_mlp = a.d_model * 7 / 2;
  a.n_ctx = 8192;
  a.positions = Positions::Rotary;
  for (LayerAttention& layer : a.attention) {
    for (Index i = 0; i < d_head; i += 2)
      layer.rotary.frequencies.push_back(
          std::pow(5e5F, -static_cast<float>(i) / static_cast<float>(d_head)));
  }
  a.norm = a.final_norm = NormKind::Rms;
  a.mlp = MlpKind::Gated;
  a.activation = Activation::Silu;
  return a;
}

std::shared_ptr<const Model> random_model(const Architecture& a,
                                          const std::shared_ptr<Backend>& backend, DType type) {
  WeightLoader measure;
  RandomWeights(a, type, measure).all();
  WeightLoader loader(*backend, measure.room(), {});
  return std::make_shared<const Model>(Model{.name = a.family,
                                             .weights_hash = "random",
                                             .architecture = a,
                                             .vocabulary = {a.d_vocab},
                                             .backend = backend,
                                             .weights = RandomWeights(a, type, loader).all()});
}

std::vector<TokenId> some_ids(Index count, Index vocabulary, std::uint64_t seed) {
  Random random(seed);
  std::vector<TokenId> ids(count);
  for (TokenId& id : ids) id = static_cast<TokenId>(random.below(vocabulary));
  return ids;
}

}  // namespace residua::test
