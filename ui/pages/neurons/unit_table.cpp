#include "ui/pages/neurons/unit_table.h"

#include "engine/core/strings.h"

namespace residua::ui {

void UnitTable::set_rows(std::vector<UnitRow> rows, IndexPtr index, const QString& score_title) {
  beginResetModel();
  rows_ = std::move(rows);
  index_ = std::move(index);
  score_title_ = score_title;
  endResetModel();
  sort(column_, order_);
}

int UnitTable::row_of(const UnitId& unit) const {
  const auto found = std::ranges::find(rows_, unit, &UnitRow::id);
  return found == rows_.end() ? -1 : static_cast<int>(found - rows_.begin());
}

std::string_view UnitTable::label_of(const UnitId& unit) const {
  const Labels& labels = bench_.neurons.labels();
  const auto found = unit.kind == UnitKind::Head
                         ? labels.end()
                         : labels.find({kNeuronSpace, unit.layer, unit.index});
  return found == labels.end() ? std::string_view() : found->second.label;
}

QVariant UnitTable::data(const QModelIndex& index, int role) const {
  const UnitRow& row = rows_[index.row()];
  const int column = index.column();
  if (role == Qt::TextAlignmentRole)
    return {(column == Text ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter};
  if (role == Qt::ForegroundRole && column == Text && label_of(row.id).empty())
    return bench_.appearance.theme().muted;
  if (role != Qt::DisplayRole) return {};
  const auto figure = [](float value) {
    return std::abs(value) < 0.001F && value != 0 ? QString::number(value, 'e', 0)
                                                  : decimal(value, std::abs(value) < 1     ? 3
                                                                   : std::abs(value) < 100 ? 2
                                                                                           : 0);
  };
  if (column == Name) return qt(row.id.name());
  if (column == Score)
    return row.score == std::round(row.score) ? decimal(row.score, 0) : figure(row.score);
  if (column == Max) return figure(row.max);
  if (column == Density)
    return std::isnan(row.density) ? "–"
                                   : decimal(100 * row.density, row.density < 0.001 ? 3 : 1) + "%";
  return !label_of(row.id).empty() ? qt(label_of(row.id))
         : row.peak                ? qt(token_label(index_->token_texts()[*row.peak]))
                                   : QString();
}

QVariant UnitTable::headerData(int section, Qt::Orientation, int role) const {
  if (role == Qt::TextAlignmentRole && section == Text) return {Qt::AlignLeft | Qt::AlignVCenter};
  if (role == Qt::ToolTipRole)
    return QStringList{"Layer and index", "", "The strongest activation",
                       "The share of tokens above zero",
                       "Your label, or in grey the strongest token"}[section];
  if (role != Qt::DisplayRole) return {};
  return QStringList{bench_.neurons.kind() == UnitKind::Head ? "Head" : "Neuron", score_title_,
                     "Max", "Density", "  Label"}[section];
}

void UnitTable::sort(int column, Qt::SortOrder order) {
  column_ = column;
  order_ = order;
  beginResetModel();
  const bool rising = order == Qt::AscendingOrder;
  if (column == Text) {
    // Those with a label come first either way.
    const auto unlabelled = std::ranges::stable_partition(rows_, [&](const UnitRow& row) {
                              return !label_of(row.id).empty();
                            }).begin();
    std::ranges::stable_sort(rows_.begin(), unlabelled, [&](const UnitRow& a, const UnitRow& b) {
      return rising ? label_of(a.id) < label_of(b.id) : label_of(b.id) < label_of(a.id);
    });
  } else {
    std::ranges::stable_sort(rows_, {}, [&](const UnitRow& row) {
      const double key = column == Name ? static_cast<double>((row.id.layer << 24) + row.id.index)
                         : column == Score ? row.score
                         : column == Max   ? row.max
                                           : row.density;
      return std::isnan(key) ? INFINITY : rising ? key : -key;
    });
  }
  endResetModel();
}

}  // namespace residua::ui
