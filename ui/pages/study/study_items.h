#pragma once

#include <QFrame>

#include "ui/state/workbench.h"

class QSortFilterProxyModel;
class QStandardItemModel;

namespace residua::ui {

class DataTable;

/// An unblinded study's neurons, with their votes, rules and snippets. Each leads to its neuron.
class StudyItems : public QFrame {
  Q_OBJECT

 public:
  explicit StudyItems(Workbench& bench);

  void show_study(const StudyPtr& study);

 private:
  void open_neuron();
  void adopt();

  Workbench& bench_;
  StudyPtr study_;
  std::vector<std::pair<Index, const study::Rating*>> rows_;  // an item, and one of its rules
  QStandardItemModel* model_;
  QSortFilterProxyModel* filter_;
  DataTable* table_;
};

}  // namespace residua::ui
