#include "ui/saved/exported_figure.h"

#include "ui/saved/format_1.h"

namespace residua::ui {

FigureRecord read_exported_figure(const fs::path& path) {
  return read_record(path, [](Json& record) {
    if (record.contains("view")) upgrade_view(record["view"]);
    const Json command = record.value("command", Json());
    FigureOptions unused;
    if (!command.is_string() || command == Json("")) return;
    if (const auto request = request_of_command(command, unused))
      record["request"] = request->to_json();
  });
}

std::optional<Request> request_of(const Figure& figure) {
  if (figure.caption().request.empty()) return std::nullopt;
  const std::string source = "The figure's request";
  return Request::from_json(
      JsonReader::of_saved(parse_json(figure.caption().request, source), source));
}

}  // namespace residua::ui
