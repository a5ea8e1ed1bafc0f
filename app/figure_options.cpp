#include "app/figure_options.h"

#include <QRegularExpression>
#include <algorithm>

#include "app/command.h"
#include "ui/charts/export.h"

namespace residua::app {
namespace {

// In inches. With only a width, the height is zero.
QSizeF parse_size(const std::string& text) {
  const auto parts =
      QRegularExpression(R"(^\s*([^xmci]+)(mm|cm|in)?\s*(?:x([^xmci]+)(mm|cm|in)?)?\s*$)")
          .match(ui::qt(text).toLower());
  const auto inches = [&](int number) {
    const QString unit = parts.captured(number + 1).isEmpty()
                             ? parts.captured(2) + parts.captured(4)
                             : parts.captured(number + 1);
    return parts.captured(number).toDouble() / (unit == "mm"   ? ui::kMillimetresAnInch
                                                : unit == "cm" ? 2.54
                                                               : 1);
  };
  // A bare number is more likely a slip than a width.
  if (inches(1) > 0 && (parts.captured(3).isEmpty() ? !parts.captured(2).isEmpty() : inches(3) > 0))
    return {inches(1), inches(3)};
  throw UsageError(
      "--size is a width and a height, such as 6x4 (inches) or 85x60mm, or a width with its unit");
}

}  // namespace

void FigureOptions::check() const {
  if (!size.empty()) parse_size(size);
}

ui::ExportOptions FigureOptions::over(ui::ExportOptions base, const ui::Figure& figure) const {
  const auto* named = std::ranges::find(ui::kPresets, preset, &ui::Preset::key);
  const bool has_preset = named != ui::kPresets.end();
  base.dpi = dpi.value_or(base.dpi);
  base.font_points = font_points.value_or(has_preset ? named->font_points : base.font_points);
  if (title) base.title = ui::qt(*title);
  base.colors.palette = from_key<ui::Palette>(palette).value_or(base.colors.palette);
  if (color_range) base.colors.limit = color_range;
  base.bare = base.bare || strip;
  if (size.empty() && !has_preset) return base;
  const QSizeF inches =
      size.empty() ? QSizeF(named->millimetres / ui::kMillimetresAnInch, 0) : parse_size(size);
  base.inches = inches.height() > 0 ? inches : ui::inches_at_width(figure, inches.width(), base);
  return base;
}

}  // namespace residua::app
