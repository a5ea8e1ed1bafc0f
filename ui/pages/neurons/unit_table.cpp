#include "ui/pages/neurons/unit_table.h"

#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"
#include "ui/figures/unit_names.h"
#include "ui/widgets/controls.h"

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

const Label& UnitTable::label_of(const UnitRow& row) const {
  return label_in(bench_.neurons.labels(), {space_, row.layer, row.index});
}

std::string_view UnitTable::text_of(const UnitRow& row, int column) const {
  if (column == Text) return label_of(row).label;
  return row.peak ? index_->token_texts()[*row.peak] : std::string_view();
}

QVariant UnitTable::data(const QModelIndex& index, int role) const {
  const UnitRow& row = rows_[index.row()];
  const int column = index.column();
  const Label& label = label_of(row);
  if (role == Qt::TextAlignmentRole)
    return {(column == Text || column == Peak ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter};
  if (role == Qt::ForegroundRole && (column == Peak || (column == Text && label.by_model)))
    return bench_.appearance.theme().muted;
  if (role == Qt::ToolTipRole && column == Text && !label.label.empty())
    return literal_tooltip(qt(label.label + "\n" + label.model_mark()).trimmed());
  if (role != Qt::DisplayRole) return {};
  const auto figure = [](float value) {
    return std::abs(value) < 0.001F && value != 0 ? QString::number(value, 'e', 0)
                                                  : decimal(value, std::abs(value) < 1     ? 3
                                                                   : std::abs(value) < 100 ? 2
                                                                                           : 0);
  };
  if (column == Name) return qt(unit_at(index.row()).label());
  if (column == Score)
    return row.score == std::round(row.score) ? decimal(row.score, 0) : figure(row.score);
  if (column == Max) return figure(row.max);
  if (column == Density)
    return std::isnan(row.density) ? "–"
                                   : decimal(100 * row.density, row.density < 0.001 ? 3 : 1) + "%";
  if (column == Peaks) return decimal(row.peaks, 0);
  if (column == Peak) return row.peak ? qt(token_label(text_of(row, Peak))) : QString();
  // The mark comes first, so that a narrow column does not cut it off.
  if (!label.by_model) return qt(label.label);
  return (label.score ? "LM " + decimal(*label.score, 2) : QString("LM")) + ": " + qt(label.label);
}

QVariant UnitTable::headerData(int section, Qt::Orientation, int role) const {
  if (role == Qt::TextAlignmentRole && (section == Text || section == Peak))
    return {Qt::AlignLeft | Qt::AlignVCenter};
  if (role == Qt::ToolTipRole)
    return QStringList{
        "The name gives the layer and the index, both counted from 0.",
        "This is how well the unit matches the search.",
        "This is the unit's strongest activation on the corpus.",
        "This is the share of tokens on which the unit is above zero.",
        "LM marks a label that a language model wrote, and is followed by its score.",
        "This is the token on which the unit's strongest example peaks.",
        "This many of the unit's 20 strongest examples peak on the token."}[section];
  if (role != Qt::DisplayRole) return {};
  return QStringList{capitalised(traits_of(space_).noun),
                     score_title_,
                     "Max",
                     "Density",
                     "  Label",
                     "  Token",
                     "Of 20"}[section];
}

void UnitTable::sort(int column, Qt::SortOrder order) {
  column_ = column;
  order_ = order;
  beginResetModel();
  const bool rising = order == Qt::AscendingOrder;
  if (column == Text || column == Peak) {
    // Those with any text come first either way.
    const auto unlabelled = std::ranges::stable_partition(rows_, [&](const UnitRow& row) {
                              return !text_of(row, column).empty();
                            }).begin();
    std::ranges::stable_sort(rows_.begin(), unlabelled, [&](const UnitRow& a, const UnitRow& b) {
      return rising ? text_of(a, column) < text_of(b, column)
                    : text_of(b, column) < text_of(a, column);
    });
  } else {
    std::ranges::stable_sort(rows_, {}, [&](const UnitRow& row) {
      const double key = column == Name    ? static_cast<double>((row.layer << 24) + row.index)
                         : column == Score ? row.score
                         : column == Peaks ? row.peaks
                         : column == Max   ? row.max
                                           : row.density;
      return std::isnan(key) ? INFINITY : rising ? key : -key;
    });
  }
  endResetModel();
}

}  // namespace residua::ui
