#pragma once

#include <QFrame>

#include "ui/pages/neurons/unit_table.h"
#include "ui/state/workbench.h"

class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;

namespace residua::ui {

class DataTable;

/// Every unit of a space, to sort, search and choose from.
class UnitList : public QFrame {
  Q_OBJECT

 public:
  explicit UnitList(Workbench& bench);

 protected:
  void showEvent(QShowEvent*) override { search(); }

 private:
  void show_spaces();
  void search();
  void show_rows();
  void follow_selection();
  void select(int row, Gesture gesture);

  Workbench& bench_;
  QComboBox* space_;
  QComboBox* mode_;
  QLineEdit* field_;
  UnitTable* units_;
  DataTable* table_;
  QLabel* count_;
  QPushButton* resume_;
  Computed<std::vector<UnitRow>> rows_;
  QString searched_;
  bool following_ = false;
};

}  // namespace residua::ui
