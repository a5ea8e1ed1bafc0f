#pragma once

#include <QFrame>

#include "ui/state/workbench.h"
#include "ui/widgets/controls.h"

class QLineEdit;

namespace residua::ui {

/// The active interventions as chips, and what they do to the prompt. Hidden while there are none.
class InterventionBar : public QFrame {
  Q_OBJECT

 public:
  explicit InterventionBar(Workbench& bench);

 private:
  void show_chips();
  void show_effect();

  Workbench& bench_;
  QGridLayout* chips_;
  QLineEdit* reference_;
  QLabel* effect_;
  Segments* side_;
};

}  // namespace residua::ui
