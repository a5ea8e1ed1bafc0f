#include "ui/charts/export_options.h"

#include "ui/charts/fields.h"

namespace residua::ui {

QJsonObject to_json(const ExportOptions& options) {
  QJsonObject json{{"dpi", options.dpi},
                   {"font_points", options.font_points},
                   {"palette", kPaletteKeys.at(static_cast<int>(options.colors.palette))}};
  if (options.inches) {
    json["width_inches"] = options.inches->width();
    json["height_inches"] = options.inches->height();
  }
  if (const QRectF& zoom = options.zoom; zoom != kWholeFigure) {
    json["zoom"] = QJsonObject{
        {"x", zoom.x()}, {"y", zoom.y()}, {"width", zoom.width()}, {"height", zoom.height()}};
  }
  if (options.title) json["title"] = *options.title;
  if (options.colors.limit) json["color_range"] = *options.colors.limit;
  if (options.bare) json["strip"] = true;
  return json;
}

ExportOptions read_options(const Fields& fields) {
  ExportOptions options;
  const auto width = fields.optional("width_inches", 1, kMaxInches);
  const auto height = fields.optional("height_inches", 1, kMaxInches);
  if (width && height) options.inches = QSizeF(*width, *height);
  options.dpi = static_cast<int>(fields.whole("dpi", kMinDpi, kMaxDpi).value_or(options.dpi));
  const Fields zoom = fields.section("zoom");
  options.zoom = {zoom.optional("x", -1, 1).value_or(0), zoom.optional("y", -1, 1).value_or(0),
                  zoom.optional("width", 1e-6, 2).value_or(1),
                  zoom.optional("height", 1e-6, 2).value_or(1)};
  options.font_points =
      fields.optional("font_points", kMinPoints, kMaxPoints).value_or(kUsualPoints);
  if (fields.has("title")) options.title = fields.text("title");
  options.colors.palette = static_cast<Palette>(fields.choice("palette", kPaletteKeys));
  options.colors.limit = fields.optional("color_range", kMinColorLimit, kMaxColorLimit);
  options.bare = fields.flag("strip");
  return options;
}

}  // namespace residua::ui
