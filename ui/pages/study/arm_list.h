#pragma once

#include <QWidget>

#include "engine/study/plan.h"

class QComboBox;
class QLineEdit;
class QPushButton;
class QVBoxLayout;

namespace residua::ui {

/// A row for each model: its arm's label and size, its index or name, and the units to rate.
class ArmList : public QWidget {
  Q_OBJECT

 public:
  ArmList();

  void add(const std::string& source = {});
  /// Empty rows are left out, a missing label is taken from the source, and rows of one label and
  /// size are the seeds of one arm. Throws for a bad size.
  std::vector<study::Arm> arms() const;

 signals:
  void changed();

 private:
  struct Row {
    QWidget* line;
    QLineEdit* label;
    QLineEdit* size;
    QLineEdit* source;
    QComboBox* space;
  };

  QVBoxLayout* column_;
  QPushButton* more_;
  std::vector<Row> rows_;
  int added_ = 0;
};

}  // namespace residua::ui
