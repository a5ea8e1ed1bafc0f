#pragma once

#include "engine/analyses/request/task_options.h"
#include "ui/figures/figure_source.h"

/// What the figures of means over a task have alike.
namespace residua::ui {

/// The numbers that a figure's means were taken from.
struct RowColumns {
  std::vector<std::string> names;
  RowTable values;
};

RowColumns row_columns(const RowBreakdowns& breakdowns, const std::string& prefix = {});
/// As `breakdown_list`, of the means.
RankedList mean_breakdown_list(const QString& title, const RowBreakdowns& rows,
                               const Breakdown* before, Index top,
                               std::optional<HeadId> reader = {});
/// The columns of one, and then those of the other.
RowColumns side_by_side(const RowColumns& left, const RowColumns& right);

/// Writes a line for each row of the task: its prompts, its metric, and these columns.
std::function<void(CsvWriter&)> row_writer(FigureSource& from, const Measurement& measured,
                                           RowColumns columns = {});

/// The title gains the number of rows, and that of any interventions.
Caption task_caption(FigureSource& from, const QString& title, const QString& file_stem,
                     const Measurement& measured, RowColumns columns = {});

/// With each cell's value printed in it, and its standard error if it has one.
SignedHeatmap map_of_means(HeatmapAxis rows, HeatmapAxis cols, const std::vector<Mean>& means,
                           const Wording& quantity);
/// The same for layers by heads, with a column of MLPs if there are means enough.
SignedHeatmap component_map(const Architecture& architecture, const std::vector<Mean>& means,
                            const Wording& quantity);

/// The cells of a sweep that are still estimates. Each one's row gets a mark before its label.
std::vector<Index> mark_estimates(const Sweep& sweep, std::vector<ListRow>& rows);
/// For a title: ", estimated", ", 136 cells still estimated", or nothing.
QString estimates_text(const Sweep& sweep);

/// The `top` that are furthest from zero. `rows` gives each mean its label and its target.
FigurePtr largest_means(Caption caption, const Wording& quantity, const std::vector<ListRow>& rows,
                        const std::vector<Mean>& means, Index top);

}  // namespace residua::ui
