#pragma once

#include <QWidget>

#include "ui/charts/record.h"
#include "ui/state/workbench.h"

namespace residua::ui {

/// For a figure that is on show, and so can be pinned.
void ask_to_export_figure(Workbench& bench, const FigurePtr& figure, ExportFormat format,
                          const QRectF& zoom, QWidget* parent);
/// For one from an earlier export.
void ask_to_restyle(Workbench& bench, const FigureRecord& record, ExportFormat format,
                    QWidget* parent);

}  // namespace residua::ui
