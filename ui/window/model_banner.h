#pragma once

#include "ui/state/workbench.h"
#include "ui/widgets/banner.h"

namespace residua::ui {

/// Says why a model did not open, or what to know about one that did, and offers the next step.
class ModelBanner : public Banner {
  Q_OBJECT

 public:
  explicit ModelBanner(Workbench& bench);

 private:
  void show_failure();
  void show_notes();

  Workbench& bench_;
};

}  // namespace residua::ui
