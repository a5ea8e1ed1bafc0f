#pragma once

#include "ui/figures/patch_figures.h"
#include "ui/pages/analysis_page.h"

namespace residua::ui {

/// Which activations of a clean prompt restore its answer on a corrupt one.
class PatchingPage : public AnalysisPage {
  Q_OBJECT

 public:
  explicit PatchingPage(Workbench& bench);

 private:
  void refresh() override;
  QPushButton* make_pairs_button();
  void set_pair(const PairText& pair);
  void choose_file();
  PatchQuestion question() const;

  QComboBox* metric_;
  QLineEdit* clean_;
  QLineEdit* corrupt_;
  QLineEdit* answer_;
  QLineEdit* versus_;
  QLineEdit* receivers_;
  QLineEdit* file_;  // never shown: as a control, it is saved with the view
  AnalysisPanel* pair_;
  AnalysisPanel* sweep_;
  int files_chosen_ = 0;  // so that a file chosen again is read again
  bool edited_ = false;
};

}  // namespace residua::ui
