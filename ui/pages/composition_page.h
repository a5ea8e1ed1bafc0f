#pragma once

#include "ui/pages/analysis_page.h"

namespace residua::ui {

/// Which heads read which.
class CompositionPage : public AnalysisPage {
  Q_OBJECT

 public:
  explicit CompositionPage(Workbench& bench);

 private:
  void refresh() override;
  void request_edge(HeadId head, CompositionKind kind);

  Segments* kind_;
  QCheckBox* baseline_;
  QCheckBox* whole_model_;
  QSpinBox* wires_;
  AnalysisPanel* wiring_;
  AnalysisPanel* map_;
  std::array<AnalysisPanel*, 2> partners_{};  // one beside each view
  AnalysisPanel* on_prompt_;
  QPushButton* cut_;
  Intervention edge_cut_{Intervention::Kind::Cut};
};

}  // namespace residua::ui
