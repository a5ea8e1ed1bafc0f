#include "ui/widgets/data_table.h"

#include <QAction>
#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>

namespace residua::ui {

DataTable::DataTable(const QString& name, QAbstractItemModel* model) {
  setAccessibleName(name);
  setModel(model);
  setSortingEnabled(true);
  setSelectionBehavior(SelectRows);
  setTabKeyNavigation(false);
  setShowGrid(false);
  setFrameShape(NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  verticalHeader()->hide();
  verticalHeader()->setDefaultSectionSize(24);
  horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
  horizontalHeader()->setHighlightSections(false);
  horizontalHeader()->setTextElideMode(Qt::ElideRight);
  horizontalHeader()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);

  auto* copy_rows = new QAction("Copy rows", this);
  copy_rows->setShortcut(QKeySequence::Copy);
  copy_rows->setShortcutContext(Qt::WidgetShortcut);
  connect(copy_rows, &QAction::triggered, this, &DataTable::copy);
  auto* select_all = new QAction("Select all", this);
  connect(select_all, &QAction::triggered, this, &QTableView::selectAll);
  addActions({copy_rows, select_all});
  setContextMenuPolicy(Qt::ActionsContextMenu);
}

void DataTable::copy() const {
  QString text;
  const int columns = model()->columnCount();
  for (int row = -1; row < model()->rowCount(); ++row) {
    if (row >= 0 && !selectionModel()->isRowSelected(row)) continue;
    for (int column = 0; column < columns; ++column) {
      const auto cell = [&](int role) {
        return row < 0 ? model()->headerData(column, Qt::Horizontal, role)
                       : model()->index(row, column).data(role);
      };
      text += (cell(kCopyRole).isValid() ? cell(kCopyRole) : cell(Qt::DisplayRole)).toString();
      text += column + 1 < columns ? '\t' : '\n';
    }
  }
  QGuiApplication::clipboard()->setText(text);
}

}  // namespace residua::ui
