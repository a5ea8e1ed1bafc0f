#pragma once

#include "engine/checkpoint/open_request.h"
#include "engine/paths/patching.h"
#include "ui/charts/figure.h"

namespace residua::ui {

/// A sweep as the user asks for it.
struct PatchQuestion {
  PairText pair;     ///< With a file, its answers stand in for those that a row lacks.
  std::string file;  ///< Of pairs, if not empty.
  bool as_ids = false;
  bool start_token = true;
  PatchSite site = PatchSite::Head;
  /// By default a logit difference if there are two answers, and with one its log-probability.
  std::optional<PatchMetric> metric;
  std::string receivers;

  /// Reads the file, and encodes the texts.
  PatchRequest request(const Vocabulary& vocabulary, const Architecture& architecture) const;
};

/// A warning if answers look like words that have lost their leading space; else empty.
std::string spacing_note(const Vocabulary& vocabulary, const PatchRequest& request);

/// The clean prompt's tokens above the corrupt one's, with the differences marked.
FigurePtr pair_text(const Vocabulary& vocabulary, const PromptPair& pair);

FigurePtr patch_heatmap(const Model& model, const OpenRequest& source,
                        const PatchQuestion& question, const PatchRequest& request,
                        const Patching& result);

}  // namespace residua::ui
