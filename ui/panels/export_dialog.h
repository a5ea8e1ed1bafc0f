#pragma once

#include <QWidget>

#include "ui/charts/record.h"
#include "ui/state/workbench.h"

namespace residua::ui {

/// The object name of a button that Ctrl+E presses, on a page that has no figure panel.
constexpr const char* kExportButton = "export-figure";

/// For a figure that is on show, and so can be pinned.
void ask_to_export_figure(Workbench& bench, const FigurePtr& figure, ExportFormat format,
                          const QRectF& zoom, QWidget* parent);
/// For the figure of a board. `keep` is given the style that it is exported in.
void ask_to_export_board(Workbench& bench, const FigureRecord& record,
                         const std::function<void(const ExportOptions&)>& keep, QWidget* parent);

/// For one from an earlier export.
void ask_to_restyle(Workbench& bench, const FigureRecord& record, ExportFormat format,
                    QWidget* parent);

}  // namespace residua::ui
