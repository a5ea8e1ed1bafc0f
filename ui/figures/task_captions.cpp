#include "ui/figures/task_captions.h"

#include "engine/core/strings.h"
#include "ui/figures/breakdowns.h"

namespace residua::ui {

RowColumns row_columns(const RowBreakdowns& breakdowns, const std::string& prefix) {
  RowColumns columns{.values = breakdowns.values};
  for (const Component& each : breakdowns.components) columns.names.push_back(prefix + each.name());
  columns.names.push_back(prefix + "total");
  return columns;
}

RankedList mean_breakdown_list(const QString& title, const RowBreakdowns& rows,
                               const Breakdown* before, Index top, std::optional<HeadId> reader) {
  RankedList list = breakdown_list(title, rows.means(), before, top, reader);
  if (top >= std::ssize(rows.components)) return list;
  // The others' sum is taken on each row, so that it has a standard error too.
  std::vector<float> others(rows.values.rows());
  const std::vector<Index> order = ranked_parts(rows.means(), before);
  for (const Index part : std::span(order).subspan(top)) {
    for (Index row = 0; row < std::ssize(others); ++row) others[row] += rows.values.at(row, part);
  }
  list.rows[top].error = average(others).error;
  return list;
}

RowColumns side_by_side(const RowColumns& left, const RowColumns& right) {
  const Index split = left.values.cols();
  RowColumns both{left.names, RowTable(left.values.rows(), split + right.values.cols())};
  both.names.insert(both.names.end(), right.names.begin(), right.names.end());
  for (Index row = 0; row < both.values.rows(); ++row) {
    for (Index col = 0; col < both.values.cols(); ++col)
      both.values.at(row, col) =
          col < split ? left.values.at(row, col) : right.values.at(row, col - split);
  }
  return both;
}

std::function<void(CsvWriter&)> row_writer(FigureSource& from, const Measurement& measured,
                                           RowColumns columns) {
  expect(from.prompt_task()->size() == measured.size(), "the result is of this task");
  std::vector<std::pair<const char*, std::vector<float>>> metrics{{"clean_metric", measured.clean},
                                                                  {"is_correct", measured.correct}};
  if (!std::isnan(average(measured.corrupt).value))
    metrics.emplace_back("corrupt_metric", measured.corrupt);
  if (measured.is_changed) metrics.emplace_back("after_metric", measured.after);
  return [task = from.prompt_task(), metrics,
          own = std::make_shared<const RowColumns>(std::move(columns))](CsvWriter& csv) {
    const PairText& first = task->rows.front().text;
    for (const char* name : {"row", "clean", "corrupt", first.answer_is_id ? "answer_id" : "answer",
                             first.versus_is_id ? "versus_id" : "versus", "template"})
      csv.add(name);
    const std::vector<std::string> positions = task->position_names();
    for (const std::string& name : positions) csv.add("position_" + name);
    for (const auto& metric : metrics) csv.add(metric.first);
    for (const std::string& name : own->names) csv.add(name);
    csv.end_row();
    for (Index row = 0; row < task->size(); ++row) {
      const PairText& text = task->rows[row].text;
      csv.add(row + 1);
      for (const std::string& cell : {text.clean, text.corrupt, answers_text(text.answer),
                                      answers_text(text.versus), text.template_name})
        csv.add(cell);
      for (const std::string& name : positions) csv.add(task->rows[row].position(name));
      for (const auto& metric : metrics) csv.add(metric.second[row]);
      for (Index col = 0; col < own->values.cols(); ++col) csv.add(own->values.at(row, col));
      csv.end_row();
    }
  };
}

Caption task_caption(FigureSource& from, const QString& title, const QString& file_stem,
                     const Measurement& measured, RowColumns columns) {
  const PromptTask& task = *from.prompt_task();
  std::string rows = counted(measured.size(), "row");
  if (measured.rows_done < measured.size()) rows = grouped(measured.rows_done) + " of " + rows;
  if (!task.left_out.empty()) rows += ", " + grouped(std::ssize(task.left_out)) + " left out";
  if (const Index count = std::ssize(from.interventions().list); count > 0)
    rows += ", " + counted(count, "intervention");
  Caption caption = from.weights_caption(title + " (" + qt(rows) + ")", file_stem);
  caption.write_rows = row_writer(from, measured, std::move(columns));
  return caption;
}

SignedHeatmap map_of_means(HeatmapAxis rows, HeatmapAxis cols, const std::vector<Mean>& means,
                           const Wording& quantity) {
  SignedHeatmap map{.rows = std::move(rows),
                    .cols = std::move(cols),
                    .quantity = quantity,
                    .prints_values = true};
  for (const Mean& each : means) {
    map.values.push_back(each.value);
    map.errors.push_back(each.error);
  }
  if (std::isnan(average(map.errors).value)) map.errors.clear();
  return map;
}

SignedHeatmap component_map(const Architecture& a, const std::vector<Mean>& means,
                            const Wording& quantity) {
  SignedHeatmap map = map_of_means(numbered_axis("Layer", a.n_layers),
                                   numbered_axis("Head", a.n_heads), means, quantity);
  if (std::ssize(means) > a.n_layers * a.n_heads) map.cols.labels.emplace_back("MLP");
  link_to_heads(map, a.n_heads, true);
  return map;
}

std::vector<Index> mark_estimates(const Sweep& sweep, std::vector<ListRow>& rows) {
  std::vector<Index> cells;
  for (Index cell = 0; cell < sweep.values.cols(); ++cell) {
    if (!sweep.is_estimate(cell)) continue;
    cells.push_back(cell);
    rows[cell].label = {"≈ " + rows[cell].label, rows[cell].label.in_csv()};
    rows[cell].detail = "estimate";
  }
  return cells;
}

QString estimates_text(const Sweep& sweep) {
  const Index count = std::ranges::count(sweep.estimated, true);
  if (count == 0) return {};
  return count == sweep.values.cols() ? ", estimated"
                                      : qt(", " + counted(count, "cell") + " still estimated");
}

FigurePtr largest_means(Caption caption, const Wording& quantity, const std::vector<ListRow>& rows,
                        const std::vector<Mean>& means, Index top) {
  std::vector<float> values(means.size());
  std::ranges::transform(means, values.begin(), &Mean::value);
  RankedList list{.title = quantity, .if_empty = "Nothing yet"};
  for (const Index i : largest_in_size(values, top)) {
    ListRow& row = list.rows.emplace_back(rows[i]);
    row.value = means[i].value;
    row.error = means[i].error;
  }
  return ranked_lists(std::move(caption), {list}, 230);
}

}  // namespace residua::ui
