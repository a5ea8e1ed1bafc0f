#pragma once

#include <QString>

#include "engine/analyses/request/inputs.h"
#include "engine/paths/attention.h"

namespace residua::ui {

/// A run, with what its figures need: the tokens' labels, and how it was asked for.
struct LabelledRun : PromptRun {
  LabelledRun(PromptRun run, PromptInputs asked_as);

  PromptInputs inputs;
  std::vector<QString> labels;

  /// "·Mary (4)"
  QString named(Index position) const;
  /// "“·Mary” (4)", to stand in a sentence.
  QString quoted(Index position) const;
};

using RunPtr = std::shared_ptr<const LabelledRun>;

/// Patterns with the run that they came from, so that the two can never be out of step.
struct RunPatterns : Patterns {
  RunPtr run;
};

using PatternsPtr = std::shared_ptr<const RunPatterns>;

/// "Attention", "Attention × |v|" or "Attention × |v W_O|".
QString quantity_of(Weighting weighting);

}  // namespace residua::ui
