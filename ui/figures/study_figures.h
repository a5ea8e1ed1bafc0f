#pragma once

#include "engine/study/report.h"
#include "ui/charts/figure.h"

namespace residua::ui {

enum class StudyFigure { Arms, Raters, Layers, Spectrum, Tables };

/// As `--figure` names them, in that order.
const std::vector<std::string>& study_figure_names();
Provenance provenance_of(const study::Study& study);

/// It keeps nothing of the report. Throws for the spectrum of a study of another task.
FigurePtr study_figure(const study::Report& report, StudyFigure which);
/// The methods, the tables and every figure, in one PDF.
void write_study_report(const study::Report& report, const fs::path& path);

}  // namespace residua::ui
