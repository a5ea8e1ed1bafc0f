#pragma once

#include "engine/train/comparison.h"
#include "engine/train/evaluation.h"
#include "engine/train/series.h"
#include "ui/charts/figure.h"

namespace residua::ui {

struct NamedLog {
  std::string run;  ///< Its folder, or a bundled model's name.
  train::Log log;
};

/// One run's training and held-out losses, or the held-out losses of several.
FigurePtr loss_curves(const std::vector<NamedLog>& runs);
/// A line for each head.
FigurePtr score_curves(const NamedLog& run, HeadScore score);
/// The same, with a rule at the member `marked`.
FigurePtr series_curves(const train::ScoredSeries& series, HeadScore score,
                        std::optional<Index> marked = {});

enum class ComparisonFigure { Curves, Losses, Sizes };
/// As `--figure` names them, in that order.
const std::vector<std::string>& comparison_figure_names();
FigurePtr comparison_figure(const train::Comparison& comparison, const std::string& folder,
                            ComparisonFigure which);

FigurePtr evaluation_chart(const train::EvaluationGrid& grid, bool normalized);

}  // namespace residua::ui
