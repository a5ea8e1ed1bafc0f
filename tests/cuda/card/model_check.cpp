#include "tests/cuda/card/model_check.h"

#include <cmath>

#include "engine/compute/check/reference_backend.h"
#include "engine/core/random.h"
#include "engine/model/forward.h"

namespace residua::test {
namespace {

// All that GPT-2 lacks.
Architecture gemma_shaped() {
  Architecture a = gpt2_shaped(2, 4, 6, 70);
  a.family = "rotary, gated model";
  a.n_kv_heads = 2;
  a.positions = Positions::Rotary;
  for (LayerAttention& layer : a.attention) layer.rotary.frequencies = {1, 0.1F, 0.01F};
  a.norm = a.output_norm = a.final_norm = NormKind::Rms;
  a.qk_norm = true;
  a.attention[0].window = 5;
  a.score_cap = 2;
  a.logit_cap = 3;
  a.mlp = MlpKind::Gated;
  return a;
}

std::vector<float> all_results(const Model& model) {
  std::vector<RowPlan> plans{{.losses = true}, {.ids = {3, 1, 4}, .losses = true}};
  for (TokenId id = 0; id < 35; ++id) plans[0].ids.push_back(id * id % 67);
  for (const Site site : all_sites(model.architecture)) plans[0].keep.push_back({site});
  std::vector<float> all;
  for (const RowResult& row : forward(model, plans)) {
    all.insert(all.end(), row.token_losses.begin(), row.token_losses.end());
    for (const auto& [site, tensor] : row.sites)
      std::ranges::copy(model.backend->download(tensor), std::back_inserter(all));
  }
  return all;
}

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

Model random_model(const Architecture& a, const std::shared_ptr<Backend>& backend) {
  Random random(0);
  const auto matrix = [&](Index rows, Index cols, float centre, float spread) {
    std::vector<float> values(rows * cols);
    for (float& value : values) value = centre + random.uniform(-spread, spread);
    const Tensor tensor = backend->upload(values, cols);
    return Weight{tensor, tensor.buffer};
  };
  const auto linear = [&](Index in, Index out) {
    return Linear{matrix(in, out, 0, 1 / std::sqrt(static_cast<float>(in))),
                  matrix(1, out, 0, 0.2F)};
  };
  const auto norm = [&](Index size) {
    return Norm{matrix(1, size, 1, 0.3F), matrix(1, size, 0, 0.2F)};
  };
  const Index d = a.d_model;
  Model model{.name = a.family, .architecture = a, .backend = backend};
  model.weights = {.embed = matrix(a.d_vocab, d, 0, 0.5F),
                   .pos_embed = matrix(a.n_ctx, d, 0, 0.5F),
                   .ln_final = norm(d)};
  model.weights.unembed.matrix = model.weights.embed.transposed();
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    model.weights.layers.push_back(
        {.ln1 = norm(d),
         .ln1_post = norm(d),
         .q = linear(d, d),
         .k = linear(d, a.n_kv_heads * a.d_head),
         .v = linear(d, a.n_kv_heads * a.d_head),
         .q_norm = norm(a.d_head),
         .k_norm = norm(a.d_head),
         .o = linear(d, d),
         .ln2 = norm(d),
         .ln2_post = norm(d),
         .mlp_in = linear(d, a.d_mlp),
         .mlp_gate = a.mlp == MlpKind::Gated ? linear(d, a.d_mlp) : Linear{},
         .mlp_out = linear(a.d_mlp, d)});
  }
  return model;
}

std::vector<check::Outcome> check_small_models(const std::shared_ptr<Backend>& backend) {
  std::vector<check::Outcome> outcomes;
  for (const Architecture& a : {gpt2_shaped(2, 3, 11, 70), gemma_shaped()}) {
    const std::vector<float> expected =
        all_results(random_model(a, check::make_reference_backend()));
    // Errors add up from layer to layer.
    outcomes.push_back({a.family + ", end to end",
                        check::relative_error(all_results(random_model(a, backend)), expected),
                        5 * check::tolerance_of(backend->precision())});
  }
  return outcomes;
}

}  // namespace residua::test
