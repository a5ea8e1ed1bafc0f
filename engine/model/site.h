#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/architecture.h"

namespace residua {

/// The activations of the forward pass, in the order that it computes them; those from `Q` to
/// `RotK` count as one step. Code depends on this order: it compares kinds, site.cpp lists their
/// names in it, and each norm's scale is directly followed by its normalised input, which is taken
/// before the gain and bias.
enum class SiteKind {
  Embed,
  PosEmbed,

  ResidPre,
  Ln1Scale,
  Ln1Normalized,
  Q,
  K,
  V,
  QNormScale,
  QNormNormalized,
  KNormScale,
  KNormNormalized,
  RotQ,  ///< In every layer of a rotary model, even one that turns nothing.
  RotK,
  Scores,
  Pattern,
  Z,
  Result,
  Ln1PostScale,
  Ln1PostNormalized,
  AttnOut,
  ResidMid,
  Ln2Scale,
  Ln2Normalized,
  MlpPre,
  MlpPreLinear,
  MlpMid,
  MlpLnScale,
  MlpLnNormalized,
  MlpPost,
  Ln2PostScale,
  Ln2PostNormalized,
  MlpOut,
  ResidPost,

  FinalScale,
  FinalNormalized,
  UnembedIn,
  Logits,
};

/// As a matrix, a site has a row for each position, with heads side by side. Scores and patterns
/// are stacked instead: [head * query, key]. The query and key norms have a row for each head of
/// each position, unless they span the heads.
struct Site {
  SiteKind kind = SiteKind::Embed;
  Index layer = 0;  ///< Zero for the sites outside the layers.

  bool operator==(const Site&) const = default;
  /// The order of computation.
  std::strong_ordering operator<=>(const Site& other) const;

  /// TransformerLens's name: "blocks.5.attn.hook_pattern".
  std::string name() const;
};

/// Where a layer's neurons are read: before SoLU's LayerNorm, if there is one.
inline Site neuron_site(const Architecture& architecture, Index layer) {
  return {architecture.mlp_norm ? SiteKind::MlpMid : SiteKind::MlpPost, layer};
}

/// The normalised input of the norm that has this scale.
inline Site normalized_site_of(Site scale_site) {
  return {static_cast<SiteKind>(static_cast<int>(scale_site.kind) + 1), scale_site.layer};
}

bool has_site(const Architecture& architecture, Site site);
std::vector<Site> all_sites(const Architecture& architecture);

/// The sites with this name, in which `*` stands for any text. Throws if there are none.
std::vector<Site> find_sites(std::string_view name, const Architecture& architecture);

/// TransformerLens's shape for `positions` tokens, without the batch axis.
std::vector<Index> site_shape(const Architecture& architecture, Site site, Index positions);

}  // namespace residua
