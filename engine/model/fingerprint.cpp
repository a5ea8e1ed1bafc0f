#include "engine/model/fingerprint.h"

#include <fmt/format.h>

namespace residua {
namespace {

// Each struct is taken apart into all its fields, so a new field does not compile until it has a
// place here. One that the layers depend on is written only if it is off its default, as the SoLU
// blocks are, so that stored indexes still match.
std::string written(const Architecture& architecture, bool whole) {
  const auto& [family, n_layers, n_heads, n_kv_heads, d_model, d_head, d_mlp, d_vocab, d_vocab_out,
               n_ctx, embedding_scale, positions, norm, final_norm, epsilon, qk_norm,
               qk_norm_spans_heads, output_norm, attention, score_cap, logit_cap, mlp, activation,
               mlp_norm, solu_blocks, parallel] = architecture;
  const auto real = [whole](float value) { return fmt::format("{:.{}g}", value, whole ? 9 : 5); };
  const auto turning = [&](const Rotary& rotary) {
    const auto& [frequencies, adjacent_pairs, magnitude] = rotary;
    std::string all;
    for (const float frequency : frequencies) all += (all.empty() ? "" : " ") + real(frequency);
    if (magnitude != 1) all += " times " + real(magnitude);
    return fmt::format("{:d}, rotary {}", adjacent_pairs, all);
  };
  const Rotary first = attention.empty() ? Rotary{} : attention.front().rotary;
  std::string text = fmt::format(
      "norm {} epsilon {}, embedding scale {}, positions {}, cap {}, mlp {} activation {}, {} key "
      "heads, flags {:d}{:d}{:d}{}, attention",
      fmt::underlying(norm), real(epsilon), real(embedding_scale), fmt::underlying(positions),
      real(score_cap), fmt::underlying(mlp), fmt::underlying(activation), n_kv_heads, parallel,
      qk_norm, output_norm != NormKind::None, turning(first));
  for (const auto& [scale, window, rotary] : attention) {
    text += fmt::format(" {}/{}", real(scale), window);
    if (rotary != first) text += fmt::format(" ({})", turning(rotary));
  }
  if (solu_blocks > 1) text += fmt::format(", {} blocks", solu_blocks);
  if (qk_norm_spans_heads) text += ", query and key norms across heads";
  if (output_norm != NormKind::None && output_norm != norm)
    text += fmt::format(", output norm {}", fmt::underlying(output_norm));
  if (!whole) return text;
  return fmt::format("{}, sizes {} {} {} {} {} {} {} {}, mlp norm {}, final norm {}, logit cap {}",
                     text, n_layers, n_heads, d_model, d_head, d_mlp, d_vocab, d_vocab_out, n_ctx,
                     mlp_norm, fmt::underlying(final_norm), real(logit_cap));
}

}  // namespace

std::string fingerprint(const Architecture& architecture) { return written(architecture, true); }

std::string layers_fingerprint(const Architecture& architecture) {
  return written(architecture, false);
}

}  // namespace residua
