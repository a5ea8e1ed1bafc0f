#pragma once

#include <QString>
#include <QStringList>
#include <memory>
#include <vector>

#include "engine/checkpoint/open_request.h"
#include "engine/paths/attention.h"

namespace residua::ui {

/// A run, with what its figures need: the tokens' labels, and how it was asked for.
struct LabelledRun : PromptRun {
  LabelledRun(PromptRun run, OpenRequest opened_as, PromptRequest asked_as);

  OpenRequest source;
  PromptRequest request;
  std::vector<QString> labels;
  Index serial;                               ///< No other run has the same.
  std::shared_ptr<const LabelledRun> before;  ///< Set if there are interventions.
  std::string reference;

  /// "·Mary (4)"
  QString named(Index position) const;
  /// "“·Mary” (4)", to stand in a sentence.
  QString quoted(Index position) const;
};

using RunPtr = std::shared_ptr<const LabelledRun>;

/// `before` itself if there are no interventions. `reference` is the text of theirs.
RunPtr with_interventions(const RunPtr& before, const PromptRunRequest& request,
                          const Interventions& interventions, const std::string& reference,
                          const Task& task);

/// Patterns with the run that they came from, so that the two can never be out of step.
struct RunPatterns : Patterns {
  RunPtr run;
};

using PatternsPtr = std::shared_ptr<const RunPatterns>;

/// "Attention", "Attention × |v|" or "Attention × |v W_O|".
QString quantity_of(Weighting weighting);

}  // namespace residua::ui
