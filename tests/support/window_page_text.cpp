#include "tests/support/window_page_text.h"

#include "ui/charts/painting.h"
#include "ui/charts/stored_values.h"

namespace residua::test {

using namespace ui;

ExportOptions preset_options(const Figure& figure, const Preset& preset, ExportOptions base) {
  base.font_points = preset.font_points;
  base.inches = inches_at_width(figure, preset.millimetres / kMillimetresAnInch, base);
  return base;
}

Ink ink_on_page(const Figure& figure, const ExportOptions& options) {
  return ink_of([&](QPainter& painter) { paint_page(painter, figure, options); });
}

QString text_faults(const Figure& figure, const ExportOptions& options) {
  const Ink ink = ink_on_page(figure, options);
  const QRectF page({}, page_inches(figure, options) * kLayoutDpi);
  // A box is round a text's tallest and lowest letters, so two may share a sliver without touching.
  const auto core_of = [](const InkedText& each) {
    const double sliver = std::min({0.06 * each.size, each.box.width() / 3, each.box.height() / 3});
    return each.box.adjusted(sliver, sliver, -sliver, -sliver);
  };
  // A diagram's nodes are opaque, and hide any edge that has to pass behind them.
  const bool hides_lines = figure.data()["kind"] == "diagram";
  QStringList faults;
  for (const InkedText& each : ink.texts) {
    const QRectF core = core_of(each);
    const QString name = "'" + each.text + "'";
    const double points = each.size * 72 / kLayoutDpi;
    if (!page.contains(core)) faults << name + " leaves the page";
    if (points < 5) faults << name + " is under 5 pt";
    if (each.family != ink.texts.front().family) faults << name + " is in " + each.family;
    if (points > 0.99 * options.font_points && each.text.endsWith("…") && each.text.contains(' '))
      faults << name + " is cut short";
    if (!hides_lines && std::ranges::any_of(ink.curves, [&](const QLineF& line) {
          return clipped(line, core).has_value();
        }))
      faults << name + " is on a line";
    for (const InkedText* other = ink.texts.data(); other != &each; ++other) {
      if (core.intersects(core_of(*other))) faults << name + " overlaps '" + other->text + "'";
    }
  }
  return faults.join('\n');
}

QString text_faults_at_presets(const Figure& figure, const ExportOptions& base) {
  for (const Preset& preset : kPresets) {
    if (const QString faults = text_faults(figure, preset_options(figure, preset, base));
        !faults.isEmpty())
      return QString("At %1: ").arg(preset.key) + faults.left(600);
  }
  return {};
}

}  // namespace residua::test
