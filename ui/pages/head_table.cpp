#include "ui/pages/head_table.h"

#include <QRegularExpression>

#include "engine/analyses/request/parameters.h"
#include "ui/pages/score_words.h"
#include "ui/widgets/data_table.h"

namespace residua::ui {

void HeadTable::set_scores(const ScoresPtr& scores) {
  if (scores == scores_) return;
  beginResetModel();
  scores_ = scores;
  endResetModel();
}

QModelIndex HeadTable::index_of(HeadId id) const {
  const bool known = scores_ && id.head < scores_->n_heads;
  return known ? index(static_cast<int>(id.layer * scores_->n_heads + id.head), 0) : QModelIndex();
}

int HeadTable::rowCount(const QModelIndex& parent) const {
  return parent.isValid() || !scores_ ? 0 : static_cast<int>(scores_->n_layers * scores_->n_heads);
}

int HeadTable::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : kHeadScores.size() + 1;
}

QVariant HeadTable::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const HeadId id = head_at(index.row());
  const bool is_name = index.column() == 0;
  const float value = is_name ? 0 : scores_->of(kHeadScores[index.column() - 1], id);
  switch (role) {
    case Qt::DisplayRole:
      return is_name ? qt(id.label()) : decimal(value, 3);
    case Qt::UserRole:
      return is_name ? index.row() : static_cast<double>(value);
    case DataTable::kCopyRole:
      // A spreadsheet would read 5.1 and 5.10 as one number.
      return is_name ? QString("%1\t%2").arg(id.layer).arg(id.head) : decimal(value, 6);
    case Qt::TextAlignmentRole:
      return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
    default:
      return {};
  }
}

QVariant HeadTable::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
  if (section == 0) {
    return role == Qt::DisplayRole        ? "Head"
           : role == DataTable::kCopyRole ? "layer\thead"
                                          : QVariant();
  }
  const HeadScore score = kHeadScores[section - 1];
  if (role == Qt::DisplayRole) return QString(label_of(score)).section(' ', 0, 0);
  if (role == Qt::ToolTipRole) return explanation_of(score);
  return role == DataTable::kCopyRole ? key_of(score) : QVariant();
}

HeadFilter::HeadFilter(HeadTable* table, QObject* parent) : QSortFilterProxyModel(parent) {
  setSourceModel(table);
  setSortRole(Qt::UserRole);
}

void HeadFilter::set_filter(const QString& text, HeadScore score) {
  static const QRegularExpression term(R"([<>]\s*[^\s,]*|[^\s,]+)");
  terms_.clear();
  for (const QRegularExpressionMatch& match : term.globalMatch(text)) terms_ << match.captured();
  score_ = score;
  invalidate();
}

bool HeadFilter::filterAcceptsRow(int row, const QModelIndex&) const {
  const HeadId head = static_cast<const HeadTable*>(sourceModel())->head_at(row);
  const double value =
      sourceModel()->index(row, HeadTable::column_of(score_)).data(Qt::UserRole).toDouble();
  static const QRegularExpression layer(R"(^[Ll]?(\d+)[.Hh]?\*?$)");
  return terms_.isEmpty() || std::ranges::any_of(terms_, [&](const QString& term) {
           if (term.startsWith('>')) return value > term.mid(1).toDouble();
           if (term.startsWith('<')) return value < term.mid(1).toDouble();
           const QRegularExpressionMatch whole = layer.match(term);
           return whole.hasMatch() ? whole.captured(1).toLongLong() == head.layer
                                   : head_named(term.toStdString()) == head;
         });
}

}  // namespace residua::ui
