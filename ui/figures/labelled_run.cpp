#include "ui/figures/labelled_run.h"

#include "engine/core/strings.h"
#include "ui/figures/painting.h"

namespace residua::ui {

LabelledRun::LabelledRun(PromptRun run, OpenRequest opened_as, PromptRequest asked_as)
    : PromptRun(std::move(run)), source(std::move(opened_as)), request(std::move(asked_as)) {
  for (Index position = 0; position < length(); ++position) {
    labels.push_back(qt(token_label(token_text(position))));
  }
}

QString LabelledRun::named(Index position) const {
  return shortened(labels[position], 24) + QString(" (%1)").arg(position);
}

QString LabelledRun::quoted(Index position) const {
  return "“" + shortened(labels[position], 24) + QString("” (%1)").arg(position);
}

QString quantity_of(Weighting weighting) {
  return weighting == Weighting::Raw     ? "Attention"
         : weighting == Weighting::Value ? "Attention × |v|"
                                         : "Attention × |v W_O|";
}

}  // namespace residua::ui
