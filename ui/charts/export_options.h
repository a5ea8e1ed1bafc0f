#pragma once

#include <array>

#include <nlohmann/json.hpp>

#include "engine/core/json_reader.h"
#include "ui/charts/figure.h"

namespace residua::ui {

constexpr double kLayoutDpi = 96;
constexpr double kMillimetresAnInch = 25.4;

constexpr double kMaxInches = 200;
constexpr int kMinDpi = 24;
constexpr int kMaxDpi = 2400;
constexpr Index kMaxPixels = 250'000'000;

/// Of an axis's title. The rest of a figure's text and lines scale with it.
constexpr double kUsualPoints = 8.25;

struct ExportOptions {
  std::optional<QSizeF> inches;  ///< By default, the figure's natural size.
  int dpi = 300;                 ///< For PNG.
  QRectF zoom = kWholeFigure;
  double font_points = kUsualPoints;
  std::optional<QString> title;  ///< In place of the figure's own. Empty for none.
  ColorStyle colors;
  bool bare = false;      ///< Only the picture: no provenance, view or data.
  bool each_row = false;  ///< A CSV has each row of a task, and not the means.
  Annotation annotation;
  Json view;  ///< What the window showed, to embed.
};

/// All but `each_row` and `view`.
Json to_json(const ExportOptions& options);
ExportOptions read_options(const JsonReader& fields);

struct Preset {
  const char* key;
  const char* title;
  double millimetres;
  double font_points;
};

inline constexpr std::array kPresets{
    Preset{"column", "One column", 83, 7}, Preset{"text", "Text width", 139.7, 8},
    Preset{"page", "Two columns", 171.5, 8}, Preset{"slide", "Slide", 254, 13}};

}  // namespace residua::ui
