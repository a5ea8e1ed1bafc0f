#pragma once

#include <set>

#include "engine/analyses/test_neuron.h"
#include "ui/pages/analysis_page.h"
#include "ui/pages/neurons/fit_tab.h"
#include "ui/pages/neurons/survey_tabs.h"

class QPlainTextEdit;

namespace residua::ui {

/// All that is shown of the selected unit, and beside it the tabs about all units.
class NeuronTabs : public AnalysisPage {
  Q_OBJECT

 public:
  explicit NeuronTabs(Workbench& bench);

  AnalysisPanel* panel_for(const Request& request) const override;

 private:
  bool needs_model() const override { return false; }
  void refresh() override;
  void resizeEvent(QResizeEvent* event) override;
  void adopt(const Request& request, Place& place) override;
  QWidget* make_editor();
  void link_snippets(AnalysisPanel* panel);
  void edit_picked();
  void request_from_index(const Unit& unit);
  void request_test(const Unit& unit);
  void request_from_model(const Unit& unit);
  void request_overview_logits(const Unit& unit);
  const char* why_no_weights(const Unit& unit) const;

  TestNeuronAnalysis hypothesis_;
  NeuronTab tab_ = NeuronTab::Strongest;
  std::string text_;

  SurveyTabs survey_{bench_, form_};
  FitTab fit_{bench_};
  QPlainTextEdit* editor_ = nullptr;
  std::array<AnalysisPanel*, 2> snippets_{};  // strongest, by interval
  AnalysisPanel* overview_histogram_;
  AnalysisPanel* overview_logits_;
  AnalysisPanel* histogram_;
  AnalysisPanel* edited_;
  AnalysisPanel* test_;
  AnalysisPanel* misses_;
  AnalysisPanel* logits_;
  AnalysisPanel* links_;
  AnalysisPanel* similar_;

  QString shown_;  // the unit and tab that the next two belong to
  std::set<Index> expanded_;
  Index picked_ = 0;
  std::string edited_ids_;  // a snippet's own tokens, until the text is changed
};

}  // namespace residua::ui
