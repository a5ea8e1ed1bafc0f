#pragma once

#include "ui/charts/figure.h"

namespace residua::ui {

struct ListRow {
  Wording label;  ///< Tabs divide it into columns.
  double value = 0;
  Target target;
  Wording detail;                ///< For the pointer and the data.
  std::optional<double> before;  ///< With no interventions.
  bool summary = false;          ///< Set apart, with no bar.
  double error = NAN;            ///< The standard error, if the value is a mean.
};

struct RankedList {
  Wording title;
  std::vector<ListRow> rows;
  QString if_empty = "None";
  double full_scale = 0;  ///< The value of a full bar. By default the largest.
  /// Its quantity is not that of the other lists, which otherwise share one scale.
  bool has_own_scale = false;
};

/// How many rows of one list, under its title, fit in this height on screen.
Index list_rows_in(double height);

/// Lists side by side, each row with a bar from a zero line and its number. They wrap where the
/// frame is narrow. `write_data`, if given, writes all that the lists were chosen from.
FigurePtr ranked_lists(Caption caption, std::vector<RankedList> lists, double least_width = 210,
                       std::function<void(CsvWriter&)> write_data = {});

}  // namespace residua::ui
