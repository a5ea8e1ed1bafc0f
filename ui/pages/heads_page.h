#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

class QLineEdit;

namespace residua::ui {

class DataTable;
class FigurePanel;
class HeadFilter;
class HeadTable;
class Segments;

/// What each head does on repeated random tokens: a map, a table, and the loss.
class HeadsPage : public QWidget {
  Q_OBJECT

 public:
  explicit HeadsPage(Workbench& bench);

 private:
  QWidget* make_table_card();
  void refresh();
  void follow_selection();

  Workbench& bench_;
  Segments* score_;
  FigurePanel* map_;
  FigurePanel* loss_;
  HeadTable* rows_;
  HeadFilter* filter_;
  DataTable* table_;
  QLineEdit* filter_text_;
  bool following_ = false;
};

}  // namespace residua::ui
