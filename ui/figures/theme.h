#pragma once

#include <QColor>
#include <QFont>
#include <QString>
#include <string_view>

#include "engine/core/types.h"

namespace residua::ui {

struct Theme {
  bool is_dark = false;
  QColor window;   ///< Behind the panels.
  QColor surface;  ///< Panels and figures.
  QColor raised;   ///< Hovered controls, tracks and alternate rows.
  QColor border;
  QColor text;
  QColor muted;
  QColor accent;
  QColor highlight;  ///< Marks the selection on figures; distinct from every colour scale.
  QColor danger;

  static const Theme& light();
  static const Theme& dark();

  /// For overlaid heads: distinguishable with the common kinds of colour blindness.
  static QColor series(Index slot);
  static constexpr Index kSeriesCount = 6;
};

QColor mix(const QColor& from, const QColor& to, double share);

/// Registers the built-in fonts, and makes them the default. Needs a QGuiApplication.
void install_fonts();
/// Sizes are in pixels of a 96 dpi layout, so that a figure is the same on any device.
QFont text_font(int size, bool bold = false);
QFont token_font(int size);

inline QString qt(std::string_view utf8) {
  return QString::fromUtf8(utf8.data(), static_cast<qsizetype>(utf8.size()));
}

/// Fixed decimals, whatever the locale; a dash if undefined.
QString decimal(double value, int decimals);

}  // namespace residua::ui
