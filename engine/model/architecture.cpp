#include "engine/model/architecture.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/model/spelling.h"

namespace residua {
namespace {

void require_heads(const Architecture& architecture) {
  if (architecture.n_layers > 0) return;
  throw Error("This model has no layers, so it has no attention heads",
              "Its predictions can still be shown");
}

}  // namespace

std::string HeadId::name() const { return fmt::format("{}.{}", layer, head); }

std::string HeadId::label() const { return fmt::format("L{}H{}", layer, head); }

HeadId parse_head(std::string_view name, const Architecture& architecture) {
  require_heads(architecture);
  const std::string plain = name_for_label(name);
  const auto dot = plain.find('.');
  const auto layer = parse_index(plain.substr(0, dot));
  const auto head = dot == plain.npos ? std::nullopt : parse_index(plain.substr(dot + 1));
  if (layer && head && *layer < architecture.n_layers && *head < architecture.n_heads) {
    return {*layer, *head};
  }
  const HeadId last{architecture.n_layers - 1, architecture.n_heads - 1};
  throw Error(fmt::format("This model has no head '{}'", excerpt(name)),
              fmt::format("Its heads run from L0H0 to {}, also written from 0.0 to {}",
                          last.label(), last.name()));
}

std::vector<HeadId> all_heads(const Architecture& architecture) {
  require_heads(architecture);
  std::vector<HeadId> heads;
  for (Index layer = 0; layer < architecture.n_layers; ++layer) {
    for (Index head = 0; head < architecture.n_heads; ++head) heads.push_back({layer, head});
  }
  return heads;
}

std::string describe(const Architecture& a) {
  const std::map<NormKind, const char*> norms{
      {NormKind::None, "no norms"}, {NormKind::Layer, "LayerNorm"}, {NormKind::Rms, "RMSNorm"}};
  const std::map<Positions, const char*> positions{
      {Positions::Learned, "learned positions"},
      {Positions::Shortformer, "shortformer positions"},
      {Positions::Rotary, "rotary positions"}};
  const std::map<Activation, const char*> activations{{Activation::Gelu, "GELU"},
                                                      {Activation::GeluTanh, "GELU (tanh)"},
                                                      {Activation::Relu, "ReLU"},
                                                      {Activation::Silu, "SiLU"},
                                                      {Activation::Solu, "SoLU"}};
  const bool only_after = a.norm == NormKind::None && a.has_output_norms();
  const NormKind norm = only_after ? a.output_norm : a.norm;
  std::vector<std::string> parts{norms.at(norm), positions.at(a.positions)};
  parts.push_back(a.mlp == MlpKind::None
                      ? "attention only"
                      : fmt::format("{}{}{} MLP", a.mlp == MlpKind::Gated ? "gated " : "",
                                    activations.at(a.activation), a.mlp_norm ? "+LN" : ""));
  if (a.solu_blocks > 1) parts.push_back(counted(a.solu_blocks, "SoLU block"));
  if (a.parallel) parts.emplace_back("parallel attention and MLP");
  if (a.n_kv_heads != a.n_heads) parts.push_back(counted(a.n_kv_heads, "key-value head"));
  if (a.final_norm != norm) parts.emplace_back("final RMSNorm");
  if (a.qk_norm)
    parts.emplace_back(a.qk_norm_spans_heads ? "query and key norms across heads"
                                             : "query and key norms");
  if (a.has_output_norms()) parts.emplace_back(only_after ? "output norms only" : "output norms");
  if (a.score_cap > 0 || a.logit_cap > 0) parts.emplace_back("soft caps");
  if (std::ranges::any_of(a.attention, [](const auto& layer) { return layer.window > 0; })) {
    parts.emplace_back("sliding windows");
  }
  return join(parts, ", ");
}

}  // namespace residua
