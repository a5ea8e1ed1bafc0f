#pragma once

#include <QPointF>
#include <QStringList>
#include <map>
#include <optional>

#include "engine/core/json_reader.h"

namespace residua::ui {

constexpr double kMinPoints = 4;
constexpr double kMaxPoints = 32;

/// The titles of a figure's two axes and of its colour bar. Each is unset if there is none.
struct AxisTitles {
  std::optional<QString> x;
  std::optional<QString> y;
  std::optional<QString> bar;

  bool operator==(const AxisTitles&) const = default;
};

/// The type of an export. What is unset follows the preset.
struct FontChoice {
  QString family;
  std::optional<double> title_points;
  std::optional<double> axis_points;
  std::optional<double> tick_points;

  bool operator==(const FontChoice&) const = default;
};

/// What a user has added to a figure, or changed in it. `Figure::locate` says how parts are named.
struct Annotation {
  std::map<QString, QString> labels;  ///< By part. An empty one hides a point's automatic name.
  QStringList outlines;               ///< The parts that are outlined.
  QStringList hidden;                 ///< The series that are switched off.
  AxisTitles titles;                  ///< In place of the figure's own.
  FontChoice font;
  /// Where the centre of each dragged node of a diagram is, as shares of the diagram's width and
  /// height.
  std::map<QString, QPointF> moved;

  bool operator==(const Annotation&) const = default;
};

Json to_json(const Annotation& annotation);
Annotation read_annotation(const JsonReader& fields);

}  // namespace residua::ui
