#include "ui/pages/neurons/unit_table.h"

#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {

void UnitTable::set_rows(std::vector<UnitRow> rows, const std::string& space, IndexPtr index,
                         const QString& score_title) {
  beginResetModel();
  rows_ = std::move(rows);
  space_ = space;
  index_ = std::move(index);
  score_title_ = score_title;
  endResetModel();
  sort(column_, order_);
}

int UnitTable::row_of(const Unit& unit) const {
  const auto found = std::ranges::find_if(rows_, [&](const UnitRow& row) {
    return row.layer == unit.layer && row.index == unit.index;
  });
  return found == rows_.end() || unit.space != space_ ? -1
                                                      : static_cast<int>(found - rows_.begin());
}

std::string_view UnitTable::label_of(const UnitRow& row) const {
  return label_in(bench_.neurons.labels(), {space_, row.layer, row.index}).label;
}

QVariant UnitTable::data(const QModelIndex& index, int role) const {
  const UnitRow& row = rows_[index.row()];
  const int column = index.column();
  if (role == Qt::TextAlignmentRole)
    return {(column == Text ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter};
  if (role == Qt::ForegroundRole && column == Text && label_of(row).empty())
    return bench_.appearance.theme().muted;
  if (role != Qt::DisplayRole) return {};
  const auto figure = [](float value) {
    return std::abs(value) < 0.001F && value != 0 ? QString::number(value, 'e', 0)
                                                  : decimal(value, std::abs(value) < 1     ? 3
                                                                   : std::abs(value) < 100 ? 2
                                                                                           : 0);
  };
  if (column == Name) return qt(unit_at(index.row()).name());
  if (column == Score)
    return row.score == std::round(row.score) ? decimal(row.score, 0) : figure(row.score);
  if (column == Max) return figure(row.max);
  if (column == Density)
    return std::isnan(row.density) ? "–"
                                   : decimal(100 * row.density, row.density < 0.001 ? 3 : 1) + "%";
  return !label_of(row).empty() ? qt(label_of(row))
         : row.peak             ? qt(token_label(index_->token_texts()[*row.peak]))
                                : QString();
}

QVariant UnitTable::headerData(int section, Qt::Orientation, int role) const {
  if (role == Qt::TextAlignmentRole && section == Text) return {Qt::AlignLeft | Qt::AlignVCenter};
  if (role == Qt::ToolTipRole)
    return QStringList{"Layer and index", "", "The strongest activation",
                       "The share of tokens above zero",
                       "Your label, or in grey the strongest token"}[section];
  if (role != Qt::DisplayRole) return {};
  return QStringList{capitalised(traits_of(space_).noun), score_title_, "Max", "Density",
                     "  Label"}[section];
}

void UnitTable::sort(int column, Qt::SortOrder order) {
  column_ = column;
  order_ = order;
  beginResetModel();
  const bool rising = order == Qt::AscendingOrder;
  if (column == Text) {
    // Those with a label come first either way.
    const auto unlabelled = std::ranges::stable_partition(rows_, [&](const UnitRow& row) {
                              return !label_of(row).empty();
                            }).begin();
    std::ranges::stable_sort(rows_.begin(), unlabelled, [&](const UnitRow& a, const UnitRow& b) {
      return rising ? label_of(a) < label_of(b) : label_of(b) < label_of(a);
    });
  } else {
    std::ranges::stable_sort(rows_, {}, [&](const UnitRow& row) {
      const double key = column == Name    ? static_cast<double>((row.layer << 24) + row.index)
                         : column == Score ? row.score
                         : column == Max   ? row.max
                                           : row.density;
      return std::isnan(key) ? INFINITY : rising ? key : -key;
    });
  }
  endResetModel();
}

}  // namespace residua::ui
