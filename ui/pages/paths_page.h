#pragma once

#include "ui/pages/analysis_page.h"

namespace residua::ui {

class CorpusButton;

/// Why the model made one prediction, and why a head looked where it did.
class PathsPage : public AnalysisPage {
  Q_OBJECT

 public:
  explicit PathsPage(Workbench& bench);

 private:
  using MakeForAnswer = std::function<FigurePtr(const PathSource&, const Answer&, const Task&)>;

  void refresh() override;
  void link_strips();
  void show_controls();
  void request_for_answer(AnalysisPanel* panel, const QString& key, const MakeForAnswer& make);
  void request_logit();
  void request_score();
  void request_terms();
  void request_virtual_heads();

  QLineEdit* answer_;
  QLineEdit* versus_;
  Segments* shading_;
  Segments* lens_colour_;
  QComboBox* baseline_;
  QSpinBox* against_;
  Segments* split_;
  QCheckBox* on_corpus_;
  QSpinBox* corpus_tokens_;
  CorpusButton* corpus_;
  QPushButton* as_head_;
  AnalysisPanel* parts_;
  AnalysisPanel* map_;
  AnalysisPanel* shaded_;
  AnalysisPanel* lens_;
  FigurePanel* positions_;
  AnalysisPanel* score_;
  std::array<AnalysisPanel*, 2> sides_{};  // query, key
  AnalysisPanel* terms_;
  AnalysisPanel* pairs_;
  AnalysisPanel* virtual_pattern_;
};

}  // namespace residua::ui
