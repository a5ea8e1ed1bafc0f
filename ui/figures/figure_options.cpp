#include "ui/figures/figure_options.h"

#include <QRegularExpression>

#include "engine/core/strings.h"
#include "ui/charts/export.h"

namespace residua::ui {
namespace {

// In inches. With only a width, the height is zero.
QSizeF parse_size(const std::string& text) {
  const auto parts =
      QRegularExpression(R"(^\s*([^xmci]+)(mm|cm|in)?\s*(?:x([^xmci]+)(mm|cm|in)?)?\s*$)")
          .match(qt(text).toLower());
  const auto inches = [&](int number) {
    const QString unit = parts.captured(number + 1).isEmpty()
                             ? parts.captured(2) + parts.captured(4)
                             : parts.captured(number + 1);
    return parts.captured(number).toDouble() / (unit == "mm"   ? kMillimetresAnInch
                                                : unit == "cm" ? 2.54
                                                               : 1);
  };
  // A bare number is more likely a slip than a width.
  if (inches(1) > 0 && (parts.captured(3).isEmpty() ? !parts.captured(2).isEmpty() : inches(3) > 0))
    return {inches(1), inches(3)};
  throw UsageError("'" + printable(excerpt(text)) +
                   "' is not a size. Give a width and a height, such as 6x4 (inches) or 85x60mm, "
                   "or a width with its unit");
}

}  // namespace

void FigureOptions::parameters(Parameters& p) {
  Parameter& presets = p("preset", preset, "A width and a font size for a paper or a talk");
  for (const Preset& each : kPresets) presets.options.push_back({each.key, each.title});
  p("size", size, "The figure's size, such as 6x4 (inches), 85x60mm or 85mm").shown_as("WxH");
  p("dpi", dpi, "A PNG's resolution (default: 300)").range(kMinDpi, kMaxDpi);
  p("font-size", font_points, "In points, of the axes' titles (default: 8.25)")
      .range(kMinPoints, kMaxPoints);
  p("title", title, "In place of the figure's own; empty for none");
  p("palette", palette, "The colour scale");
  p("color-range", color_range, "Where the colour bar ends").range(kMinColorLimit, kMaxColorLimit);
  p("strip", strip, "Embed no provenance, command or data");
  p("each-row", each_row, "A CSV gives each row of a task, and not the means");
}

void FigureOptions::check() const {
  if (!size.empty()) parse_size(size);
}

ExportOptions FigureOptions::over(ExportOptions base, const Figure& figure) const {
  const auto* named = std::ranges::find(kPresets, preset, &Preset::key);
  const bool has_preset = named != kPresets.end();
  base.dpi = dpi.value_or(base.dpi);
  base.font_points = font_points.value_or(has_preset ? named->font_points : base.font_points);
  if (title) base.title = qt(*title);
  base.colors.palette = palette.value_or(base.colors.palette);
  if (color_range) base.colors.limit = color_range;
  base.bare = base.bare || strip;
  if (size.empty() && !has_preset) return base;
  const QSizeF inches =
      size.empty() ? QSizeF(named->millimetres / kMillimetresAnInch, 0) : parse_size(size);
  base.inches = inches.height() > 0 ? inches : inches_at_width(figure, inches.width(), base);
  return base;
}

}  // namespace residua::ui
