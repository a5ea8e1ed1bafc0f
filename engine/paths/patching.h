#pragma once

#include "engine/core/choices.h"
#include "engine/core/task.h"
#include "engine/model/component.h"
#include "engine/model/model.h"
#include "engine/paths/prompt_pairs.h"

namespace residua {

/// What each cell of a sweep takes from the clean run into the corrupt one.
enum class PatchSite {
  Resid,  ///< The stream entering a layer, at one position.
  AttnOut,
  MlpOut,
  Head,  ///< A head's output, at all positions.
  HeadByPosition,
  Q,  ///< One head's queries, at all positions.
  K,
  V,
  Pattern,
  Path,  ///< A head's output, only as the receivers read it straight from the stream.
};

constexpr auto choices_of(PatchSite) {
  using enum PatchSite;
  return std::to_array<Choice<PatchSite>>({{Resid, "resid", "Stream"},
                                           {AttnOut, "attn", "Attention"},
                                           {MlpOut, "mlp", "MLP"},
                                           {Head, "head", "Heads"},
                                           {HeadByPosition, "head-position", "Heads by position"},
                                           {Q, "q", "Q"},
                                           {K, "k", "K"},
                                           {V, "v", "V"},
                                           {Pattern, "pattern", "Pattern"},
                                           {Path, "path", "Path"}});
}
inline constexpr auto kPatchSites = values_of<PatchSite>();
bool is_by_position(PatchSite site);

enum class PatchMetric {
  LogitDifference,  ///< Of the answer from `versus`, at the last position.
  LogProb,          ///< Of the answer.
  Loss,             ///< On the tokens after the prompts' last difference, and on any answer.
};

constexpr auto choices_of(PatchMetric) {
  using enum PatchMetric;
  return std::to_array<Choice<PatchMetric>>({{LogitDifference, "logit-diff", "Logit difference"},
                                             {LogProb, "log-prob", "Log-probability"},
                                             {Loss, "loss", "Loss"}});
}
inline constexpr auto kPatchMetrics = values_of<PatchMetric>();

struct PatchRequest {
  std::vector<PromptPair> pairs;
  PatchSite site = PatchSite::Head;
  PatchMetric metric = PatchMetric::LogitDifference;
  /// For `Path`: inputs of heads. With none, the receiver is the logits.
  std::vector<Component> receivers;
};

/// Reads "9.9.q,9.6.q", or "logits" or nothing for the logits.
std::vector<Component> parse_receivers(const std::string& text, const Architecture& architecture);

struct Patching {
  float clean = 0;  ///< The metric, as a mean over the pairs.
  float corrupt = 0;
  Index rows = 0;  ///< Layers; for `HeadByPosition`, all heads.
  Index cols = 0;  ///< Heads or positions.
  /// 0 is the corrupt metric and 1 the clean. NaN for a sender that is not before any receiver,
  /// and for what is not yet computed.
  std::vector<float> effects;
  Index pairs_done = 0;
};

/// `on_partial` sees the result as it fills in.
Patching patch(const std::shared_ptr<const Model>& model, const PatchRequest& request,
               const Task& task = {}, const std::function<void(const Patching&)>& on_partial = {});

}  // namespace residua
