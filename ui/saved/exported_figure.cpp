#include "ui/saved/exported_figure.h"

#include "engine/analyses/request/input_files.h"
#include "engine/checkpoint/locate.h"
#include "ui/charts/panels.h"
#include "ui/saved/format_1.h"
#include "ui/saved/view.h"

namespace residua::ui {

FigureRecord read_exported_figure(const fs::path& path) {
  return read_record(path, [](Json& record, Index version) {
    if (version == 1 && record.contains("view")) upgrade_view(record["view"]);
    if (version <= 3 && record.contains("view")) keep_all_wires(record["view"]);
    if (version > 1) return;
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

std::optional<Request> request_of(const FigureRecord& record) {
  std::optional<Request> request = request_of(*record.figure);
  if (!request || record.path.empty()) return request;
  request->parameters().change_paths([&](std::string& name) {
    if (name.empty() || find_locally(name)) return;
    for (fs::path folder = fs::absolute(record.path); folder.has_relative_path();) {
      folder = folder.parent_path();
      const fs::path path = folder / name;
      if (is_file(path) || is_folder(path)) {
        name = path.lexically_normal();
        return;
      }
    }
  });
  return request;
}

void require_not_source(const fs::path& output, const FigureRecord& record) {
  // A figure can be restyled to a new file even if its request cannot be read.
  if (!is_file(output)) return;
  require_not_input(output, record.path, InputKind::File, "the figure");
  if (auto request = request_of(record)) require_not_input(output, request->parameters());
  for (const FigureRecord& panel : panels_of(*record.figure).first)
    require_not_source(output, {panel.figure, {}, record.path});
}

}  // namespace residua::ui
