#include "engine/model/site.h"

#include <algorithm>
#include <array>
#include <tuple>

#include <fmt/format.h>
#include <fnmatch.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

using enum SiteKind;

constexpr std::array kNames{"hook_embed",
                            "hook_pos_embed",
                            "hook_resid_pre",
                            "ln1.hook_scale",
                            "ln1.hook_normalized",
                            "attn.hook_q",
                            "attn.hook_k",
                            "attn.hook_v",
                            "attn.q_norm.hook_scale",
                            "attn.q_norm.hook_normalized",
                            "attn.k_norm.hook_scale",
                            "attn.k_norm.hook_normalized",
                            "attn.hook_rot_q",
                            "attn.hook_rot_k",
                            "attn.hook_attn_scores",
                            "attn.hook_pattern",
                            "attn.hook_z",
                            "attn.hook_result",
                            "ln1_post.hook_scale",
                            "ln1_post.hook_normalized",
                            "hook_attn_out",
                            "hook_resid_mid",
                            "ln2.hook_scale",
                            "ln2.hook_normalized",
                            "mlp.hook_pre",
                            "mlp.hook_pre_linear",
                            "mlp.hook_mid",
                            "mlp.ln.hook_scale",
                            "mlp.ln.hook_normalized",
                            "mlp.hook_post",
                            "ln2_post.hook_scale",
                            "ln2_post.hook_normalized",
                            "hook_mlp_out",
                            "hook_resid_post",
                            "ln_final.hook_scale",
                            "ln_final.hook_normalized",
                            "unembed.hook_in",
                            "logits"};
static_assert(kNames.size() == static_cast<std::size_t>(Logits) + 1);

/// Before, in or after the layers: 0, 1 or 2.
int stage_of(SiteKind kind) { return (kind >= ResidPre ? 1 : 0) + (kind > ResidPost ? 1 : 0); }

bool has_kind(const Architecture& a, SiteKind kind) {
  if (kind >= ResidMid && kind <= MlpOut && a.mlp == MlpKind::None) return false;
  switch (kind) {
    case PosEmbed:
      return a.positions != Positions::Rotary;
    case Ln1Scale:
    case Ln1Normalized:
    case Ln2Scale:
    case Ln2Normalized:
      return a.norm != NormKind::None;
    case QNormScale:
    case QNormNormalized:
    case KNormScale:
    case KNormNormalized:
      return a.qk_norm;
    case RotQ:
    case RotK:
      return a.positions == Positions::Rotary;
    case Ln1PostScale:
    case Ln1PostNormalized:
    case Ln2PostScale:
    case Ln2PostNormalized:
      return a.has_output_norms();
    case ResidMid:
      return !a.parallel;
    case MlpPreLinear:
      return a.mlp == MlpKind::Gated;
    case MlpMid:
    case MlpLnScale:
    case MlpLnNormalized:
      return a.mlp_norm;
    case FinalScale:
    case FinalNormalized:
      return a.final_norm != NormKind::None;
    default:
      return true;
  }
}

}  // namespace

std::strong_ordering Site::operator<=>(const Site& other) const {
  return std::tuple(stage_of(kind), layer, kind) <=>
         std::tuple(stage_of(other.kind), other.layer, other.kind);
}

std::string Site::name() const {
  const char* own = kNames.at(static_cast<std::size_t>(kind));
  return stage_of(kind) == 1 ? fmt::format("blocks.{}.{}", layer, own) : own;
}

bool has_site(const Architecture& architecture, Site site) {
  const Index layers = stage_of(site.kind) == 1 ? architecture.n_layers : 1;
  return site.layer >= 0 && site.layer < layers && has_kind(architecture, site.kind);
}

std::vector<Site> all_sites(const Architecture& architecture) {
  std::vector<Site> sites;
  for (Index layer = 0; layer < std::max<Index>(architecture.n_layers, 1); ++layer) {
    for (std::size_t kind = 0; kind < kNames.size(); ++kind) {
      const Site site{static_cast<SiteKind>(kind), layer};
      if (has_site(architecture, site)) sites.push_back(site);
    }
  }
  std::sort(sites.begin(), sites.end());
  return sites;
}

std::vector<Site> find_sites(std::string_view name, const Architecture& architecture) {
  const std::string pattern(name);
  std::vector<Site> found;
  std::vector<std::string> known;
  for (const Site site : all_sites(architecture)) {
    if (fnmatch(pattern.c_str(), site.name().c_str(), 0) == 0) found.push_back(site);
    if (site.layer == 0) known.push_back(replace_all(site.name(), "blocks.0", "blocks.N"));
  }
  if (!found.empty()) return found;
  throw Error(
      fmt::format("This model has no site '{}'", excerpt(name)),
      fmt::format("With N below {}, its sites are {}", architecture.n_layers, join(known, ", ")));
}

std::vector<Index> site_shape(const Architecture& a, Site site, Index positions) {
  const Index n = positions;
  switch (site.kind) {
    case Ln1Scale:
    case Ln1PostScale:
    case Ln2Scale:
    case Ln2PostScale:
    case FinalScale:
      return {n, 1};
    case MlpLnScale:
      return {n, a.solu_blocks};
    case Q:
    case RotQ:
    case Z:
      return {n, a.n_heads, a.d_head};
    case K:
    case RotK:
    case V:
      return {n, a.n_kv_heads, a.d_head};
    case QNormScale:
      return {a.qk_norm_spans_heads ? n : n * a.n_heads, 1};
    case KNormScale:
      return {a.qk_norm_spans_heads ? n : n * a.n_kv_heads, 1};
    case QNormNormalized:
      if (a.qk_norm_spans_heads) return {n, a.n_heads * a.d_head};
      return {n * a.n_heads, a.d_head};
    case KNormNormalized:
      if (a.qk_norm_spans_heads) return {n, a.n_kv_heads * a.d_head};
      return {n * a.n_kv_heads, a.d_head};
    case Scores:
    case Pattern:
      return {a.n_heads, n, n};
    case Result:
      return {n, a.n_heads, a.d_model};
    case MlpPre:
    case MlpPreLinear:
    case MlpMid:
    case MlpLnNormalized:
    case MlpPost:
      return {n, a.d_mlp};
    case Logits:
      return {n, a.d_vocab_out};
    default:
      return {n, a.d_model};
  }
}

}  // namespace residua
