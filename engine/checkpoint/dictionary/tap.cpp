#include "engine/checkpoint/dictionary/tap.h"

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

bool has_one_vector_a_token(SiteKind kind) {
  using enum SiteKind;
  constexpr std::array kInside{Q, K, V, RotQ, RotK, Z, MlpPre, MlpPreLinear, MlpMid, MlpPost};
  return is_in_stream_basis(kind) || is_normalized_stream(kind) || kind == UnembedIn ||
         kind == MlpLnNormalized || kind == Ln1PostNormalized || kind == Ln2PostNormalized ||
         std::ranges::count(kInside, kind) > 0;
}

Tap stream_before_mlp(const Architecture& a, Index layer) {
  return {{a.parallel ? SiteKind::ResidPre : SiteKind::ResidMid, layer}};
}

Tap mlp_input(const Architecture& a, Index layer) {
  if (a.norm == NormKind::None) return stream_before_mlp(a, layer);
  return {.site = {SiteKind::Ln2Normalized, layer}, .with_gain = true};
}

Tap attention_input(const Architecture& a, Index layer) {
  if (a.norm == NormKind::None) return {{SiteKind::ResidPre, layer}};
  return {.site = {SiteKind::Ln1Normalized, layer}, .with_gain = true};
}

// A module of one layer, by the names that the families of transformers give it. Where a norm
// follows attention or the MLP, their own outputs are not sites.
std::optional<Tap> tap_of_module(const std::string& module, bool is_input, Index layer,
                                 const Architecture& a) {
  using enum SiteKind;
  using Found = std::optional<Tap>;
  const auto is_one_of = [&](std::initializer_list<const char*> names) {
    return std::ranges::count(names, module) > 0;
  };
  const auto at = [&](SiteKind kind) { return Found(Tap{{kind, layer}}); };
  const auto written = [&](SiteKind kind) { return a.has_output_norms() ? Found() : at(kind); };
  if (module.empty()) return at(is_input ? ResidPre : ResidPost);
  if (module == "mlp") return is_input ? mlp_input(a, layer) : written(MlpOut);
  if (is_one_of({"attn", "attention", "self_attn"}))
    return is_input ? attention_input(a, layer) : written(AttnOut);
  if (is_one_of({"mlp.c_proj", "mlp.dense_4h_to_h", "mlp.down_proj"}))
    return is_input ? at(MlpPost) : written(MlpOut);
  if (is_one_of({"attn.c_proj", "attention.dense", "self_attn.o_proj"}))
    return is_input ? at(Z) : written(AttnOut);
  if (is_one_of({"mlp.act", "mlp.act_fn"}) && a.mlp == MlpKind::Plain)
    return at(is_input ? MlpPre : MlpPost);
  if (is_one_of({"ln_1", "input_layernorm"}))
    return is_input ? at(ResidPre) : attention_input(a, layer);
  if (module == "post_feedforward_layernorm") return is_input ? Found() : at(MlpOut);
  if (module == "post_attention_layernorm" && a.has_output_norms())
    return is_input ? Found() : at(AttnOut);
  if (is_one_of({"ln_2", "post_attention_layernorm", "pre_feedforward_layernorm"}))
    return is_input ? stream_before_mlp(a, layer) : mlp_input(a, layer);
  return std::nullopt;
}

std::optional<Tap> find_tap(const std::string& name, const Architecture& a) {
  for (const Site site : all_sites(a)) {
    if (site.name() == name) return Tap{site};
  }
  std::vector<std::string> words = split_list(name, ".");
  const bool is_input = !words.empty() && words.back() == "input";
  if (is_input || (!words.empty() && words.back() == "output")) words.pop_back();
  if (words.empty()) return std::nullopt;
  if (words.back() == "wte" || words.back() == "embed_in" || words.back() == "embed_tokens")
    return is_input ? std::nullopt : std::optional(Tap{{SiteKind::Embed}});
  const auto list = std::ranges::find_if(words, [](const std::string& word) {
    return word == "blocks" || word == "layers" || word == "h";
  });
  const std::optional<Index> layer = words.end() - list < 2 ? std::nullopt : parse_index(list[1]);
  if (!layer || *layer >= a.n_layers) return std::nullopt;
  const std::string rest = join({list + 2, words.end()}, ".");
  if (*list != "blocks") return tap_of_module(rest, is_input, *layer, a);
  if (rest == "mlp.hook_in") return mlp_input(a, *layer);
  if (rest == "attn.hook_in") return attention_input(a, *layer);
  return rest == "hook_mlp_in" ? std::optional(stream_before_mlp(a, *layer)) : std::nullopt;
}

}  // namespace

bool is_stream(SiteKind kind) {
  return kind == SiteKind::ResidPre || kind == SiteKind::ResidMid || kind == SiteKind::ResidPost;
}

bool is_in_stream_basis(SiteKind kind) {
  return is_stream(kind) || kind == SiteKind::Embed || kind == SiteKind::AttnOut ||
         kind == SiteKind::MlpOut;
}

bool is_normalized_stream(SiteKind kind) {
  return kind == SiteKind::Ln1Normalized || kind == SiteKind::Ln2Normalized ||
         kind == SiteKind::FinalNormalized;
}

Index Tap::width(const Architecture& a) const {
  const std::vector<Index> shape = site_shape(a, site, 1);
  return head || shape.size() == 2 ? shape.back() : shape[1] * shape[2];
}

Index Tap::layer(const Architecture& a) const {
  return site.kind > SiteKind::ResidPost ? std::max<Index>(a.n_layers - 1, 0) : site.layer;
}

std::string Tap::name() const {
  if (!with_gain) return site.name();
  return fmt::format("blocks.{}.{}.hook_in", site.layer,
                     site.kind == SiteKind::Ln1Normalized ? "attn" : "mlp");
}

std::string Tap::description() const {
  return name() + (head ? fmt::format(", head {}", *head) : "") + (centred ? ", centred" : "") +
         (value_bias == ValueBias::Kept ? "" : ", minus the values' bias");
}

Tap tap_named(const std::string& name, const Architecture& a, const std::string& source) {
  std::optional<Tap> tap = find_tap(name, a);
  if (!tap || !has_site(a, tap->site)) {
    throw Error(source,
                fmt::format("this model, which has {}, has no site '{}'",
                            counted(a.n_layers, "layer"), excerpt(name)),
                "Check that it is for this model. A site is named like blocks.0.hook_resid_post, "
                "blocks.0.hook_mlp_out or layers.0.mlp");
  }
  if (!has_one_vector_a_token(tap->site.kind)) {
    throw Error(source, fmt::format("'{}' does not hold one vector for each token", excerpt(name)),
                "Choose a site such as blocks.0.hook_resid_post");
  }
  // Where no positions are added, the embedding is the first residual stream.
  if (tap->site.kind == SiteKind::Embed && a.positions != Positions::Learned && a.n_layers > 0)
    tap->site = {SiteKind::ResidPre, 0};
  return *tap;
}

}  // namespace residua
