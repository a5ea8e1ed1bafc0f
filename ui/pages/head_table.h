#pragma once

#include <QSortFilterProxyModel>

#include "engine/analyses/request/session.h"
#include "ui/figures/head_figures.h"

namespace residua::ui {

/// A row for each head: its name, then each score.
class HeadTable : public QAbstractTableModel {
  Q_OBJECT

 public:
  using QAbstractTableModel::QAbstractTableModel;

  void set_scores(const ScoresPtr& scores);
  HeadId head_at(int row) const { return {row / scores_->n_heads, row % scores_->n_heads}; }
  QModelIndex index_of(HeadId id) const;
  static int column_of(HeadScore score) { return static_cast<int>(score) + 1; }

  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& parent) const override;
  /// `Qt::UserRole` gives the value to sort by.
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  ScoresPtr scores_;
};

/// Keeps the rows that match any of the terms: a head (`L5H1` or `5.1`), a layer (`L5` or `5`), or
/// a bound on the shown score (`>0.5`, `<0.1`).
class HeadFilter : public QSortFilterProxyModel {
  Q_OBJECT

 public:
  HeadFilter(HeadTable* table, QObject* parent);

  void set_filter(const QString& text, HeadScore score);

 protected:
  bool filterAcceptsRow(int row, const QModelIndex& parent) const override;

 private:
  QStringList terms_;
  HeadScore score_ = HeadScore::Induction;
};

}  // namespace residua::ui
