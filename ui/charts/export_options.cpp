#include "ui/charts/export_options.h"

#include "ui/charts/stored_values.h"

namespace residua::ui {

Json to_json(const ExportOptions& options) {
  Json json{{"dpi", options.dpi},
            {"font_points", options.font_points},
            {"palette", key_of(options.colors.palette)}};
  if (options.inches) {
    json["width_inches"] = options.inches->width();
    json["height_inches"] = options.inches->height();
  }
  if (const QRectF& zoom = options.zoom; zoom != kWholeFigure) {
    json["zoom"] =
        Json{{"x", zoom.x()}, {"y", zoom.y()}, {"width", zoom.width()}, {"height", zoom.height()}};
  }
  if (options.title) json["title"] = *options.title;
  if (options.colors.limit) json["color_range"] = *options.colors.limit;
  if (options.annotation != Annotation{}) json["annotation"] = to_json(options.annotation);
  if (options.bare) json["strip"] = true;
  return json;
}

ExportOptions read_options(const JsonReader& fields) {
  ExportOptions options;
  const auto width = fields.optional_number("width_inches", 1, kMaxInches);
  const auto height = fields.optional_number("height_inches", 1, kMaxInches);
  if (width && height) options.inches = QSizeF(*width, *height);
  options.dpi =
      static_cast<int>(fields.optional_integer("dpi", kMinDpi, kMaxDpi).value_or(options.dpi));
  const JsonReader zoom = fields.section_or_empty("zoom");
  options.zoom = {zoom.optional_number("x", -1, 1).value_or(0),
                  zoom.optional_number("y", -1, 1).value_or(0),
                  zoom.optional_number("width", 1e-6, 2).value_or(1),
                  zoom.optional_number("height", 1e-6, 2).value_or(1)};
  options.font_points =
      fields.optional_number("font_points", kMinPoints, kMaxPoints).value_or(kUsualPoints);
  if (fields.has("title")) options.title = read_text(fields, "title");
  options.colors.palette = fields.choice("palette", Palette::Own);
  options.colors.limit = fields.optional_number("color_range", kMinColorLimit, kMaxColorLimit);
  options.annotation = read_annotation(fields.section_or_empty("annotation"));
  options.bare = fields.flag("strip", false);
  return options;
}

}  // namespace residua::ui
