#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

class QPushButton;

namespace residua::ui {

/// The selected head's strongest inputs and readers, each a link.
class PartnerLinks : public QWidget {
  Q_OBJECT

 public:
  explicit PartnerLinks(Workbench& bench);

 private:
  struct Link {
    QPushButton* button = nullptr;
    Target pair;
  };

  void refresh();

  Workbench& bench_;
  std::array<std::array<Link, 3>, 2> links_;
};

}  // namespace residua::ui
