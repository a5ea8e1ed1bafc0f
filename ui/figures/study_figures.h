#pragma once

#include "engine/analyses/study_report.h"
#include "ui/charts/figure.h"

namespace residua::ui {

using StudyFigure = StudyReportAnalysis::Figure;

/// It keeps nothing of the report. Throws for the spectrum of a study of another task.
FigurePtr study_figure(const study::Report& report, StudyFigure which);
/// The methods, the tables and every figure, in one PDF.
void write_study_report(const study::Report& report, const fs::path& path);

}  // namespace residua::ui
