#pragma once

#include <QWidget>

#include "engine/study/plan.h"

class QLineEdit;
class QVBoxLayout;

namespace residua::ui {

/// A row for each arm: its label, its size, and its index or model.
class ArmList : public QWidget {
  Q_OBJECT

 public:
  ArmList();

  void add(const study::Arm& arm = {});
  void set(const std::vector<study::Arm>& arms);
  /// Empty rows are left out, and a missing label is taken from the source. Throws for a bad size.
  std::vector<study::Arm> arms() const;

 signals:
  void changed();

 private:
  struct Row {
    QLineEdit* label;
    QLineEdit* size;
    QLineEdit* source;
  };

  static void fill(const Row& row, const study::Arm& arm);

  QVBoxLayout* column_;
  std::vector<Row> rows_;
};

}  // namespace residua::ui
