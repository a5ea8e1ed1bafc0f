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

// The part that is labelled, and the label's text.
std::pair<std::string, std::string> parse_label(const std::string& text) {
  const std::size_t equals = text.find('=', 1);
  if (equals == text.npos)
    throw UsageError("'" + printable(excerpt(text)) +
                     "' is not a label. Give PART=TEXT, such as L5H1=Induction");
  return {text.substr(0, equals), text.substr(equals + 1)};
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
  p("font", font, "An installed font family (default: Inter)").shown_as("FAMILY");
  p("title-size", title_points, "In points, of the figure's title").range(kMinPoints, kMaxPoints);
  p("tick-size", tick_points, "In points, of ticks, legends and labels")
      .range(kMinPoints, kMaxPoints);
  p("x-title", x_title, "In place of the x axis's own");
  p("y-title", y_title, "In place of the y axis's own");
  p("bar-title", bar_title, "In place of the colour bar's own");
  p("label", labels, "Label a head, point or cell, such as 'L5H1=Induction' or '3,7=Here'")
      .shown_as("PART=TEXT");
  p("outline", outlines, "Outline a head (L5H1), a cell (3,7), a row (3,*) or a column (*,7)")
      .shown_as("PART");
  p("hide", hidden, "Leave out the series whose name in the legend begins so").shown_as("SERIES");
  p("palette", palette, "The colour scale");
  p("color-range", color_range, "Where the colour bar ends").range(kMinColorLimit, kMaxColorLimit);
  p("strip", strip, "Embed no provenance, command or data");
  p("each-row", each_row, "A CSV gives each row of a task, and not the means");
}

void FigureOptions::check() const {
  if (!size.empty()) parse_size(size);
  for (const std::string& label : labels) parse_label(label);
}

Annotation FigureOptions::annotated(Annotation base, const Figure& figure) const {
  // A head or a token is stored by its label, however it was typed.
  const auto part_named = [](const std::string& name) {
    const std::optional<HeadId> head = head_named(name);
    return qt(head ? head->label() : name.starts_with(' ') ? token_label(name) : name);
  };
  for (const std::string& label : labels) {
    const auto [part, text] = parse_label(label);
    base.labels[part_named(part)] = qt(printable(text));
  }
  for (const std::string& part : outlines) base.outlines << part_named(part);
  const QStringList series = figure.series_names();
  for (const std::string& name : hidden) {
    // A legend's entry may go on with numbers, which need not be typed.
    QStringList alike = series;
    alike.removeIf([&](const QString& each) { return !each.startsWith(qt(name)); });
    base.hidden << (alike.size() == 1 ? alike.front() : qt(name));
  }
  if (x_title) base.titles.x = qt(printable(*x_title));
  if (y_title) base.titles.y = qt(printable(*y_title));
  if (bar_title) base.titles.bar = qt(printable(*bar_title));
  if (!preset.empty()) base.font = {base.font.family};
  if (font_points) base.font.axis_points.reset();
  if (!font.empty()) base.font.family = qt(font);
  if (title_points) base.font.title_points = title_points;
  if (tick_points) base.font.tick_points = tick_points;

  return base;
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
  check_annotation(figure, annotated({}, figure));
  base.annotation = annotated(base.annotation, figure);
  if (size.empty() && !has_preset) return base;
  const QSizeF inches =
      size.empty() ? QSizeF(named->millimetres / kMillimetresAnInch, 0) : parse_size(size);
  base.inches = inches.height() > 0 ? inches : inches_at_width(figure, inches.width(), base);
  return base;
}

}  // namespace residua::ui
