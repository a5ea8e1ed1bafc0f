#pragma once

#include "ui/charts/record.h"
#include "ui/state/workbench.h"
#include "ui/widgets/banner.h"

namespace residua::ui {

/// What there is to say of workspaces and opened figures: work to recover, and models to relink.
class SavedWorkBanner : public Banner {
  Q_OBJECT

 public:
  explicit SavedWorkBanner(Workbench& bench);

 private:
  void offer_recovery();
  void open_figure(const fs::path& path);
  void restyle();
  void ask_to_relink(const ModelLink& link);

  Workbench& bench_;
  Computed<FigureRecord> figure_;
  fs::path figure_path_;
  bool restoring_figure_ = false;
};

}  // namespace residua::ui
