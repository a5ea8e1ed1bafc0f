#pragma once

#include <QAbstractTableModel>

#include "ui/state/workbench.h"

namespace residua::ui {

struct UnitRow {
  Index layer = 0;
  Index index = 0;
  float max = NAN;
  float density = NAN;
  float score = NAN;  ///< In the search.
  std::optional<TokenId> peak;
  float peaks = NAN;  ///< Its strongest examples that peak on the token searched for.
};

/// A row for each unit. It sorts itself, since a proxy is slow with tens of thousands.
class UnitTable : public QAbstractTableModel {
  Q_OBJECT

 public:
  enum Column { Name, Score, Max, Density, Text, Peak, Peaks, Columns };

  UnitTable(Workbench& bench, QObject* parent) : QAbstractTableModel(parent), bench_(bench) {}

  /// The rows are of one space. `index` spells their peak tokens.
  void set_rows(std::vector<UnitRow> rows, const std::string& space, IndexPtr index,
                const QString& score_title);
  Unit unit_at(int row) const { return {space_, rows_[row].layer, rows_[row].index}; }
  /// Negative if it is not listed.
  int row_of(const Unit& unit) const;

  int rowCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
  }
  int columnCount(const QModelIndex&) const override { return Columns; }
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  void sort(int column, Qt::SortOrder order) override;

 private:
  const Label& label_of(const UnitRow& row) const;
  std::string_view text_of(const UnitRow& row, int column) const;

  Workbench& bench_;
  std::vector<UnitRow> rows_;
  std::string space_ = kNeuronSpace;
  IndexPtr index_;
  QString score_title_;
  int column_ = Name;
  Qt::SortOrder order_ = Qt::AscendingOrder;
};

}  // namespace residua::ui
