#pragma once

#include "ui/panels/figure_panel.h"

namespace residua::ui {

/// Layers by heads, beside every page: where the selection is, and the quickest way to move it.
class ModelMap : public FigurePanel {
  Q_OBJECT

 public:
  explicit ModelMap(Workbench& bench);
};

}  // namespace residua::ui
