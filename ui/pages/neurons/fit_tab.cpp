#include "ui/pages/neurons/fit_tab.h"

#include "engine/analyses/dictionary_fit.h"
#include "engine/analyses/features.h"
#include "ui/pages/neurons/parts.h"
#include "ui/panels/corpus_button.h"

namespace residua::ui {

FitTab::FitTab(Workbench& bench)
    : bench_(bench),
      fit_(new AnalysisPanel(bench, "Dictionary's fit", Definition::Dictionaries,
                             "L0 is the mean number of active features on a token.")),
      errors_(new AnalysisPanel(bench, "Reconstruction errors", Definition::Dictionaries,
                                "Click a token to list its features.")),
      features_((new AnalysisPanel(bench, "Features of a token", Definition::Dictionaries,
                                   "Click a feature to open it."))
                    ->fill_with_rows()) {
  fit_->canvas().unlink();
  fit_->add_control(new CorpusButton(bench.circuits));
  open_picked_units(bench, features_);
}

QWidget* FitTab::make_body() {
  return make_splitter(
      "neurons/fit", Qt::Vertical,
      {{errors_, 32},
       {make_splitter("neurons/fit-below", Qt::Horizontal, {{features_, 42}, {fit_, 58}}), 68}});
}

AnalysisPanel* FitTab::panel_for(const Request& request) const {
  if (const auto* own = request.as<FeaturesAnalysis>())
    return own->figure == FeaturesAnalysis::Figure::Errors ? errors_ : features_;
  return request.as<DictionaryFitAnalysis>() != nullptr ? fit_ : nullptr;
}

void FitTab::refresh(const CorpusRequest& corpus) {
  if (!bench_.dictionary.current()) {
    for (AnalysisPanel* panel : {errors_, features_, fit_})
      panel->wait_for(
          {}, panel == errors_ ? "Open a dictionary with the Dictionary button, above." : "");
    return;
  }
  DictionaryFitAnalysis fit;
  if (!corpus.paths.empty())
    fit.corpus = {corpus.paths, corpus.column, std::min(corpus.max_tokens, fit.corpus.max_tokens)};
  Inputs inputs = bench_.inputs();
  inputs.prompt = {.no_bos = inputs.prompt.no_bos};
  fit_->request({fit, inputs});

  FeaturesAnalysis features;
  const RunPtr run = bench_.prompt.run();
  if (const std::optional<Index> query = bench_.navigator.place().query;
      run && query < run->length())
    features.position = query;
  features_->request(features);
  features.figure = FeaturesAnalysis::Figure::Errors;
  errors_->request(features);
}

}  // namespace residua::ui
