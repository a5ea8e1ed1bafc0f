#pragma once

#include "engine/analyses/neuron_families.h"
#include "ui/panels/analysis_panel.h"
#include "ui/panels/form.h"

namespace residua::ui {

/// The tabs of the Neurons page that are about every unit of the listed space: those that fire on
/// the prompt, their families, and their layers.
class SurveyTabs {
 public:
  /// Its controls are bound in `form`.
  SurveyTabs(Workbench& bench, Form& form);

  /// In the order of their tabs. Call it once, and give them to the page.
  std::vector<QWidget*> make_bodies();
  /// Null if none here draws the request.
  AnalysisPanel* panel_for(const Request& request) const;
  /// Asks for the figures of a tab. False if it is none of these.
  bool refresh(NeuronTab tab);

 private:
  void request_active();
  void request_families(const std::string& index);
  void request_layers(const std::string& index);

  Workbench& bench_;
  Form& form_;
  NeuronFamiliesAnalysis grouping_;
  QPushButton* whole_text_ = make_button("The whole text", "link");
  AnalysisPanel* tokens_;
  AnalysisPanel* active_;
  AnalysisPanel* families_;
  AnalysisPanel* members_;
  AnalysisPanel* kinds_;
  AnalysisPanel* clearest_;
};

}  // namespace residua::ui
