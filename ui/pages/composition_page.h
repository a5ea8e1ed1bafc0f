#pragma once

#include "ui/pages/weights_page.h"

namespace residua::ui {

/// Which heads read which.
class CompositionPage : public WeightsPage {
  Q_OBJECT

 public:
  explicit CompositionPage(Workbench& bench);

 private:
  void refresh() override;

  Segments* kind_;
  QCheckBox* baseline_;
  QCheckBox* whole_model_;
  QSpinBox* wires_;
  AnalysisPanel* wiring_;
  AnalysisPanel* map_;
  std::array<AnalysisPanel*, 2> partners_{};  // one beside each view
};

}  // namespace residua::ui
