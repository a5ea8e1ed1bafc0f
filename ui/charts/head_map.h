#pragma once

#include "ui/charts/head_grid.h"

namespace residua::ui {

struct HeadValues {
  struct Score {
    std::string key;            ///< In the stored data and the CSV.
    std::vector<float> values;  ///< Layer by layer.
  };

  std::vector<Score> all;  ///< With none, the map is blank.
  std::string shown;       ///< The key of the one that colours it.
  QString title;           ///< Of that one, for the pointer.
};

/// Layers by heads, coloured by one score. Its data has every score.
FigurePtr head_map_chart(Caption caption, GridStyle style, HeadValues values);

}  // namespace residua::ui
