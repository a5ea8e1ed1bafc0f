#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"
#include "engine/core/strings.h"

namespace residua::families {
namespace {

// Models up to these depths were saved with their matrices, or only W_pos, transposed.
constexpr Index kTransposedWeights = 6;
constexpr Index kTransposedPositions = 8;

bool is_old(const TensorMap& tensors, const Json& config, const std::string& origin) {
  if (config.value("architecture", Json()) == "neel-solu-old") return true;
  if (tensors.contains("norm.w") || tensors.contains("blocks.0.norm1.w")) return true;
  // The old toy models' configs predate this key, which every HookedTransformerConfig has.
  if (config.contains("positional_embedding_type")) return false;
  if (config.value("act_fn", Json()) != "solu_ln") return false;
  const Json d_model = config.value("d_model", Json());
  const Json d_vocab = config.value("d_vocab", Json());
  if (count_layers(tensors, "blocks") <= kTransposedWeights && d_model != d_vocab) {
    return Json(tensors.at("embed.W_E").shape) == Json::array({d_model, d_vocab});
  }
  // W_pos can be square, so here only the name tells.
  return origin.find("_old") != origin.npos;
}

}  // namespace

void modernize_old_solu(TensorMap& tensors, const Json& config, const std::string& origin) {
  if (!tensors.contains("embed.W_E") || !is_old(tensors, config, origin)) return;
  const Index layers = count_layers(tensors, "blocks");
  TensorMap modern;
  for (const auto& [old_name, tensor] : tensors) {
    std::string name = replace_all(old_name, "norm", "ln");
    if (name.starts_with("ln.")) name.replace(0, 2, "ln_final");
    const Index deepest = name == "pos_embed.W_pos" ? kTransposedPositions : kTransposedWeights;
    const bool transposed = name.find("W_") != name.npos && layers <= deepest;
    modern[name] = transposed ? tensor.transposed() : tensor;
  }
  tensors = std::move(modern);
}

}  // namespace residua::families
