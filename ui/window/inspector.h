#pragma once

#include <QFrame>

#include "ui/state/workbench.h"

class QGridLayout;
class QLabel;
class QLineEdit;
class QProgressBar;
class QPushButton;

namespace residua::ui {

/// The selected head's scores, and what it does at the token in focus.
class Inspector : public QFrame {
  Q_OBJECT

 public:
  explicit Inspector(Workbench& bench);

 private:
  struct Row {
    QWidget* name;
    QProgressBar* bar;
    QLabel* value;

    void show(float amount, float ceiling) const;
    void set_visible(bool visible) const;
  };

  static Row add_row(QGridLayout* grid, QWidget* name);
  void show_head();
  void show_token();

  Workbench& bench_;
  QLabel* head_;
  QLabel* about_head_;
  QLineEdit* note_;
  QLabel* token_;
  QLabel* about_token_;
  std::vector<Row> scores_;
  Row copying_{};
  std::vector<Row> keys_;
  std::vector<Target> key_targets_;
};

}  // namespace residua::ui
