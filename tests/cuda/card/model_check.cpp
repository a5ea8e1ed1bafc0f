#include "tests/cuda/card/model_check.h"

#include "engine/compute/check/reference_backend.h"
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
  std::vector<float> all =
      forward(model, RowPlan{.ids = plans[0].ids, .losses = true}).token_losses;
  for (const RowResult& row : forward(model, plans)) {
    all.insert(all.end(), row.token_losses.begin(), row.token_losses.end());
    for (const auto& [site, tensor] : row.sites)
      std::ranges::copy(model.backend->download(tensor), std::back_inserter(all));
  }
  return all;
}

}  // namespace

std::vector<check::Outcome> check_small_models(const std::shared_ptr<Backend>& backend) {
  std::vector<check::Outcome> outcomes;
  for (const auto& [a, type] :
       {std::pair(gpt2_shaped(2, 3, 11, 70), DType::F32),
        {gemma_shaped(), DType::F32},
        {llama_shaped(1, 4, 8, 72), stored_type_of(backend->precision())}}) {
    const std::vector<float> expected =
        all_results(*random_model(a, check::make_reference_backend(), type));
    // Errors add up from layer to layer.
    outcomes.push_back(
        {a.family + ", end to end",
         check::relative_error(all_results(*random_model(a, backend, type)), expected),
         5 * check::tolerance_of(backend->precision())});
  }
  return outcomes;
}

}  // namespace residua::test
