#pragma once

#include "engine/paths/tasks/sweep.h"

namespace residua {

/// What each cell of a sweep takes from one run into the other.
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
  return std::to_array<Choice<PatchSite>>({{Resid, "resid", "Layer input"},
                                           {AttnOut, "attn", "Attention"},
                                           {MlpOut, "mlp", "MLP"},
                                           {Head, "head", "Heads"},
                                           {HeadByPosition, "head-position", "Heads by position"},
                                           {Q, "q", "Q"},
                                           {K, "k", "K"},
                                           {V, "v", "V"},
                                           {Pattern, "pattern", "Pattern"},
                                           {Path, "path", "Path patching"}});
}
inline constexpr auto kPatchSites = values_of<PatchSite>();
bool is_by_position(PatchSite site);

enum class PatchDirection {
  Denoise,  ///< From the clean run into the corrupt one. An effect of 1 is the clean metric.
  Noise,    ///< From the corrupt run into the clean one. An effect of 1 is the corrupt metric.
};

constexpr auto choices_of(PatchDirection) {
  return std::to_array<Choice<PatchDirection>>({{PatchDirection::Denoise, "denoise", "Denoising"},
                                                {PatchDirection::Noise, "noise", "Noising"}});
}

struct PatchRequest {
  PatchSite site = PatchSite::Head;
  PatchDirection direction = PatchDirection::Denoise;
  /// For `Path`: MLPs, and inputs of heads. With none, the receiver is the logits.
  std::vector<Component> receivers;
  /// For `Path`: the MLPs between a sender and a receiver respond to the patch, and heads do not.
  bool recompute_mlps = false;
  bool with_mlps = false;  ///< For `Head` and `Path`: each layer's MLP is a cell too.
  /// The columns of a sweep by position, and for any other the only positions that are patched.
  PositionList at;
  Estimates estimates = Estimates::None;
};

/// Reads "9.9.q,9.6.q,mlp10", or "logits" or nothing for the logits. "9.*.q" is a layer's queries.
std::vector<Component> parse_receivers(const std::string& text, const Architecture& architecture);

/// How a sweep's cells are laid out, row by row.
struct PatchGrid {
  Index rows = 0;  ///< Layers; for `HeadByPosition`, all heads.
  Index cols = 0;  ///< Heads and perhaps the MLP, or positions.
  /// If the columns are only some positions, their names or numbers.
  std::vector<std::string> positions;

  /// Throws if the sweep cannot be made on this task.
  static PatchGrid of(const PatchRequest& request, const PromptTask& task,
                      const Architecture& architecture);
  /// The head or the MLP that a cell patches. Nothing for the stream or attention's whole output.
  std::optional<Component> component_at(Index cell, PatchSite site, Index n_heads) const;
};

struct Patching : Sweep {
  PatchGrid grid;
  PatchDirection direction = PatchDirection::Denoise;

  /// The share of the way from the patched run's own metric to that of the other. NaN for a sender
  /// that is not before any receiver, and for what is not yet computed.
  Mean effect(Index cell) const;
  std::vector<float> effects() const;
};

/// `on_partial` sees the result as it fills in.
Patching patch(const std::shared_ptr<const Model>& model, const TaskPtr& prompts,
               const PatchRequest& request, const Task& task = {},
               const std::function<void(const Patching&)>& on_partial = {});

}  // namespace residua
