#pragma once

#include <QColor>
#include <QFont>
#include <QString>
#include <array>
#include <optional>
#include <string_view>

#include "engine/core/choices.h"
#include "engine/core/types.h"

namespace residua::ui {

/// Each is a scale from zero, and one centred on zero. `Own` leaves the choice to the figure.
enum class Palette { Own, Blue, Red, Green, Grey };

constexpr auto choices_of(Palette) {
  return std::to_array<Choice<Palette>>({{Palette::Own, "own", "The figure's own"},
                                         {Palette::Blue, "blue", "Blue; orange to blue"},
                                         {Palette::Red, "red", "Red; blue to red"},
                                         {Palette::Green, "green", "Green; purple to green"},
                                         {Palette::Grey, "grey", "Grey; orange to blue"}});
}

constexpr double kMinColorLimit = 1e-9;
constexpr double kMaxColorLimit = 1e12;

struct ColorStyle {
  Palette palette = Palette::Own;
  std::optional<double> limit;  ///< Where a colour bar ends, in place of the figure's own choice.

  float limit_or(float own) const { return limit ? static_cast<float>(*limit) : own; }
};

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
  ColorStyle colors;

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
