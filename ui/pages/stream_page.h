#pragma once

#include "ui/pages/analysis_page.h"

class QLineEdit;

namespace residua::ui {

/// The residual stream as a channel: who talks to whom, in how many dimensions, and who erases.
class StreamPage : public AnalysisPage {
  Q_OBJECT

 public:
  explicit StreamPage(Workbench& bench);

 private:
  void refresh() override;
  void request_virtual_weights();

  QLineEdit* writer_;
  QLineEdit* reader_;
  AnalysisPanel* entries_;
  AnalysisPanel* matrix_;
  AnalysisPanel* spectra_;
  AnalysisPanel* joint_;
  AnalysisPanel* clean_up_;
};

}  // namespace residua::ui
