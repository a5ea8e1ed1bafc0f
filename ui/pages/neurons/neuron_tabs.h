#pragma once

#include <set>

#include "ui/pages/analysis_page.h"

class QPlainTextEdit;
#include "engine/analyses/test_neuron.h"

namespace residua::ui {

/// All that is shown of the selected unit.
class NeuronTabs : public AnalysisPage {
  Q_OBJECT

 public:
  explicit NeuronTabs(Workbench& bench);

  AnalysisPanel* panel_for(const Request& request) const override;

 private:
  bool needs_model() const override { return false; }
  void refresh() override;
  void adopt(const Request& request, Place& place) override;
  QWidget* make_editor();
  void link_snippets(AnalysisPanel* panel);
  void show_label(const std::optional<Unit>& unit);
  void edit_picked();
  void request_from_index(const Unit& unit);
  void request_test(const Unit& unit);
  void request_from_model(const Unit& unit);
  Intervention ablation() const;

  TestNeuronAnalysis hypothesis_;
  NeuronTab tab_ = NeuronTab::Strongest;
  std::string text_;

  QLabel* name_;
  QLineEdit* label_;
  QLineEdit* note_;
  QPushButton* ablate_;
  QPlainTextEdit* editor_ = nullptr;
  std::array<AnalysisPanel*, 2> snippets_{};  // strongest, by interval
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
