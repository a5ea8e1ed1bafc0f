#pragma once

#include "ui/pages/analysis_page.h"

namespace residua::ui {

/// Copying and matching, as the eigenvalues of the heads' circuits show them.
class EigenPage : public AnalysisPage {
  Q_OBJECT

 public:
  explicit EigenPage(Workbench& bench);

 private:
  enum Tab { OneHead, AllHeads, Induction };

  void refresh() override;
  void request_induction(EigenRequest request, const QString& key);

  Segments* circuit_;
  QComboBox* embedding_;
  QCheckBox* through_;
  QSpinBox* distance_;
  AnalysisPanel* plane_;
  AnalysisPanel* tests_;
  AnalysisPanel* histogram_;
  AnalysisPanel* grid_;
  AnalysisPanel* scatter_;
};

}  // namespace residua::ui
