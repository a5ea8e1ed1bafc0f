#pragma once

#include "ui/figures/export_options.h"

namespace residua::ui {

/// What an exported SVG or PNG holds beside its picture.
struct FigureRecord {
  FigurePtr figure;  ///< Needs no model.
  ExportOptions options;
  /// Whether `figure` is laid out afresh from its data. If not, it is a drawing, and only scales.
  bool restyles = false;
};

/// Compressed JSON, in Base64.
QByteArray record_of(const Figure& figure, const ExportOptions& options);

/// By its extension.
bool is_exported_figure(const fs::path& path);
/// Throws if the file holds no record.
FigureRecord read_record(const fs::path& path);

/// A copy that needs no model. Null for the kinds of figure that have no `data`.
FigurePtr detached(const Figure& figure);

}  // namespace residua::ui
