#pragma once

#include "ui/charts/export_options.h"

namespace residua::ui {

/// What an exported SVG or PNG holds beside its picture.
struct FigureRecord {
  FigurePtr figure;  ///< Needs no model.
  ExportOptions options;
  fs::path path;  ///< Of the file that it was read from.
};

/// The figure's caption, data and style, and the reverse.
Json record_json(const Figure& figure, const ExportOptions& options);
FigureRecord record_from(const JsonReader& record);

/// Compressed JSON, in Base64.
QByteArray record_of(const Figure& figure, const ExportOptions& options);

/// By its extension.
bool is_exported_figure(const fs::path& path);
/// Throws if the file holds no record. It is first rewritten by `upgrade`, which is given its
/// version.
FigureRecord read_record(const fs::path& path, const std::function<void(Json&, Index)>& upgrade);

/// A copy that needs no model.
FigurePtr detached(const Figure& figure);

}  // namespace residua::ui
