#include "ui/charts/annotation.h"

#include "engine/core/strings.h"
#include "ui/charts/stored_values.h"

namespace residua::ui {

Json to_json(const Annotation& annotation) {
  Json json = Json::object();
  const auto add = [&](const char* key, const auto& value) {
    if (value) json[key] = *value;
  };
  for (const auto& [part, text] : annotation.labels) json["labels"][part.toStdString()] = text;
  if (!annotation.outlines.isEmpty()) json["outlines"] = annotation.outlines;
  if (!annotation.hidden.isEmpty()) json["hidden"] = annotation.hidden;
  for (const auto& [part, by] : annotation.moved)
    json["moved"][part.toStdString()] = {{"x", by.x()}, {"y", by.y()}};
  add("x_title", annotation.titles.x);
  add("y_title", annotation.titles.y);
  add("bar_title", annotation.titles.bar);
  if (!annotation.font.family.isEmpty()) json["font"] = annotation.font.family;
  add("title_points", annotation.font.title_points);
  add("axis_points", annotation.font.axis_points);
  add("tick_points", annotation.font.tick_points);
  return json;
}

Annotation read_annotation(const JsonReader& fields) {
  // XML forbids control characters.
  const auto words = [](const JsonReader& from, const std::string& key) {
    return from.has(key) ? std::optional(qt(printable(from.text(key)))) : std::nullopt;
  };
  const auto points = [&](const char* key) {
    return fields.optional_number(key, kMinPoints, kMaxPoints);
  };
  Annotation annotation{
      .outlines = read_texts(fields, "outlines"),
      .hidden = read_texts(fields, "hidden"),
      .titles = {words(fields, "x_title"), words(fields, "y_title"), words(fields, "bar_title")},
      .font = {words(fields, "font").value_or(""), points("title_points"), points("axis_points"),
               points("tick_points")}};
  const JsonReader labels = fields.section_or_empty("labels");
  for (const std::string& part : labels.keys())
    annotation.labels[qt(part)] = words(labels, part).value_or("");
  const JsonReader moved = fields.section_or_empty("moved");
  for (const std::string& part : moved.keys()) {
    const JsonReader by = moved.section_or_empty(part);
    annotation.moved[qt(part)] = {by.optional_number("x", 0, 1).value_or(0),
                                  by.optional_number("y", 0, 1).value_or(0)};
  }
  return annotation;
}

}  // namespace residua::ui
