#include "ui/figures/labelled_run.h"

#include "engine/core/strings.h"
#include "ui/charts/painting.h"

namespace residua::ui {

LabelledRun::LabelledRun(PromptRun run, PromptInputs asked_as)
    : PromptRun(std::move(run)), inputs(std::move(asked_as)) {
  for (Index position = 0; position < length(); ++position) {
    labels.push_back(qt(token_label(token_text(position))));
  }
}

QString LabelledRun::named(Index position) const { return named_token(labels[position], position); }

QString LabelledRun::quoted(Index position) const {
  return "“" + shortened(labels[position], 24) + QString("” (%1)").arg(position);
}

QString quantity_of(Weighting weighting) {
  return weighting == Weighting::Raw     ? "Attention"
         : weighting == Weighting::Value ? "Attention × |v|"
                                         : "Attention × |v W_O|";
}

}  // namespace residua::ui
