#pragma once

#include <QFrame>

#include "ui/state/workbench.h"

namespace residua::ui {

/// What opens when nothing is asked for.
constexpr const char* kFirstModel = "tiny-attn-2l";

/// Above the first model: what it is, and the ways on from it.
class StartBar : public QFrame {
  Q_OBJECT

 public:
  explicit StartBar(Workbench& bench);

 signals:
  void welcome_wanted();
  void tour_wanted();
};

}  // namespace residua::ui
