#pragma once

#include <QTableView>

namespace residua::ui {

/// A table that sorts by its headers, and copies the selected rows as tab-separated text.
class DataTable : public QTableView {
  Q_OBJECT

 public:
  /// What a cell is copied as, if not as it is shown.
  static constexpr int kCopyRole = Qt::UserRole + 1;

  DataTable(const QString& name, QAbstractItemModel* model);

 private:
  void copy() const;
};

}  // namespace residua::ui
