#pragma once

#include <array>
#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "engine/compute/ops.h"
#include "engine/core/choices.h"
#include "engine/model/unit.h"

namespace residua {

using ops::Activation;
using ops::NormKind;

/// Stored fingerprints hold these numbers.
enum class Positions {
  Learned = 0,      ///< Added to the residual stream.
  Shortformer = 1,  ///< Added to each layer's query and key inputs only.
  Rotary = 2,       ///< There are no embeddings of them: each layer has its own `Rotary`.
};

/// Stored fingerprints hold these numbers.
enum class MlpKind {
  None = 0,   ///< An attention-only model.
  Plain = 1,  ///< f(x W_in) W_out
  Gated = 2,  ///< (f(x W_gate) * x W_in) W_out
};

/// How a layer turns its queries and keys.
struct Rotary {
  std::vector<float> frequencies;  ///< Radians a position, for each pair that turns; may be empty.
  bool adjacent_pairs = false;
  float magnitude = 1;  ///< A factor on the pairs that turn, as in YaRN.

  bool operator==(const Rotary&) const = default;
};

/// What may differ between one layer's attention and the next.
struct LayerAttention {
  float scale = 1;   ///< Of the scores.
  Index window = 0;  ///< Keys that a query sees, its own included; zero for all.
  Rotary rotary;
};

/// Every family is a setting of this one description of a decoder-only transformer.
struct Architecture {
  std::string family;  ///< For display. Nothing branches on it.

  Index n_layers = 0;
  Index n_heads = 0;
  Index n_kv_heads = 0;
  Index d_model = 0;
  Index d_head = 0;
  Index d_mlp = 0;
  Index d_vocab = 0;
  Index d_vocab_out = 0;
  Index n_ctx = 0;

  float embedding_scale = 1;
  Positions positions = Positions::Learned;

  NormKind norm = NormKind::Layer;  ///< On what attention and the MLP read.
  NormKind final_norm = NormKind::Layer;
  float epsilon = 1e-5F;
  bool qk_norm = false;              ///< An RMS norm on each head's queries and keys.
  bool qk_norm_spans_heads = false;  ///< That norm is taken over all of a layer's heads at once.
  NormKind output_norm = NormKind::None;  ///< On what attention and the MLP write.

  std::vector<LayerAttention> attention;  ///< One for each layer.
  float score_cap = 0;                    ///< Soft caps; zero for none.
  float logit_cap = 0;

  MlpKind mlp = MlpKind::Plain;
  Activation activation = Activation::Gelu;
  bool mlp_norm = false;  ///< SoLU's LayerNorm, after the activation.
  Index solu_blocks = 1;  ///< SoLU's softmax and its LayerNorm act within this many equal groups.
  bool parallel = false;  ///< The MLP reads the layer's input, not attention's output.

  bool has_output_norms() const { return output_norm != NormKind::None; }
  Index kv_head_of(Index head) const { return head / (n_heads / n_kv_heads); }
};

struct HeadId {
  Index layer = 0;
  Index head = 0;

  auto operator<=>(const HeadId&) const = default;
  /// "5.1", as files and JSON have it.
  std::string name() const;
  /// "L5H1", as a reader sees it, since "5.1" could be taken for a number.
  std::string label() const;
};

enum class HeadInput { Q, K, V };

constexpr auto choices_of(HeadInput) {
  using enum HeadInput;
  return std::to_array<Choice<HeadInput>>({{Q, "q", "Q"}, {K, "k", "K"}, {V, "v", "V"}});
}
inline constexpr auto kHeadInputs = values_of<HeadInput>();

/// Throws, with the valid range, unless `name` is one of the model's heads.
HeadId parse_head(std::string_view name, const Architecture& architecture);
/// Layer by layer. Throws if the model has none.
std::vector<HeadId> all_heads(const Architecture& architecture);

/// "LayerNorm, learned positions, GELU (tanh) MLP", and whatever else is unusual.
std::string describe(const Architecture& architecture);

}  // namespace residua
