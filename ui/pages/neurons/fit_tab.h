#pragma once

#include "ui/panels/analysis_panel.h"

namespace residua::ui {

/// The tab of the Neurons page that shows how well the open dictionary fits: on a corpus, and on
/// each token of the prompt.
class FitTab {
 public:
  explicit FitTab(Workbench& bench);

  /// Call it once, and give it to the page.
  QWidget* make_body();
  /// Null if none here draws the request.
  AnalysisPanel* panel_for(const Request& request) const;
  void refresh(const CorpusRequest& corpus);

 private:
  Workbench& bench_;
  AnalysisPanel* fit_;
  AnalysisPanel* errors_;
  AnalysisPanel* features_;
};

}  // namespace residua::ui
