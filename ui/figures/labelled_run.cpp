#include "ui/figures/labelled_run.h"

#include <atomic>

#include "engine/core/strings.h"
#include "ui/charts/painting.h"

namespace residua::ui {

LabelledRun::LabelledRun(PromptRun run, OpenRequest opened_as, PromptRequest asked_as)
    : PromptRun(std::move(run)), source(std::move(opened_as)), request(std::move(asked_as)) {
  static std::atomic<Index> count = 0;
  serial = ++count;
  for (Index position = 0; position < length(); ++position) {
    labels.push_back(qt(token_label(token_text(position))));
  }
}

QString LabelledRun::named(Index position) const { return named_token(labels[position], position); }

QString LabelledRun::quoted(Index position) const {
  return "“" + shortened(labels[position], 24) + QString("” (%1)").arg(position);
}

RunPtr with_interventions(const RunPtr& before, const PromptRunRequest& request,
                          const Interventions& interventions, const std::string& reference,
                          const Task& task) {
  if (interventions.list.empty()) return before;
  auto after = std::make_shared<LabelledRun>(intervene(before, request, interventions, task),
                                             before->source, before->request);
  after->before = before;
  if (interventions.reference) after->reference = reference;
  return after;
}

QString quantity_of(Weighting weighting) {
  return weighting == Weighting::Raw     ? "Attention"
         : weighting == Weighting::Value ? "Attention × |v|"
                                         : "Attention × |v W_O|";
}

}  // namespace residua::ui
