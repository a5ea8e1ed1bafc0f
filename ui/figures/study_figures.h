#pragma once

#include "engine/analyses/study_report.h"
#include "ui/charts/figure.h"

namespace residua::ui {

using StudyFigure = StudyReportAnalysis::Figure;

/// It keeps nothing of the report. Throws for the spectrum of a study of another task.
FigurePtr study_figure(const study::Report& report, StudyFigure which);
/// False for one that this study lacks, or that would only repeat the figure of the arms.
bool is_worth_drawing(const study::Report& report, StudyFigure which);

}  // namespace residua::ui
