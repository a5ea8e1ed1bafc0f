#pragma once

#include "ui/charts/export_options.h"

namespace residua::ui {

/// What an exported SVG or PNG holds beside its picture.
struct FigureRecord {
  FigurePtr figure;  ///< Needs no model.
  ExportOptions options;
};

/// Compressed JSON, in Base64.
QByteArray record_of(const Figure& figure, const ExportOptions& options);

/// By its extension.
bool is_exported_figure(const fs::path& path);
/// Throws if the file holds no record.
FigureRecord read_record(const fs::path& path);

/// A copy that needs no model.
FigurePtr detached(const Figure& figure);

}  // namespace residua::ui
