#include "engine/analyses/ablate.h"
#include "engine/analyses/minimality.h"
#include "ui/figures/breakdowns.h"
#include "ui/figures/task_captions.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {

template <>
FigurePtr draw_figure(const AblateAnalysis& request, const Sweep& sweep, FigureSource& from) {
  RowColumns columns{.values = sweep.values};
  std::vector<ListRow> rows;
  std::vector<Mean> changes;
  for (const AblationCell& cell : request.cells(from)) {
    const Component& own = cell.members.front();
    changes.push_back(average(changes_by(sweep, std::ssize(changes))));
    rows.push_back({title_of(own), 0, target_of(own)});
    columns.names.push_back(own.name());
  }
  const bool is_list = request.figure == CellFigure::List;
  const PositionList at = positions_given(request.at, from);
  Caption caption =
      task_caption(from,
                   label_of(request.ablation) + (at.empty() ? "" : " at " + qt(at.spelling())) +
                       estimates_text(sweep),
                   is_list ? "ablation-list" : "ablation", sweep.measured, std::move(columns));
  const QString quantity = "Change in " + qt(phrase_for(from.prompt_task()->metric));
  const std::vector<Index> estimated = mark_estimates(sweep, rows);
  if (is_list) return largest_means(std::move(caption), quantity, rows, changes, request.top);
  SignedHeatmap map = component_map(from.architecture(), changes, quantity);
  map.estimated = estimated;
  return signed_heatmap(std::move(caption), std::move(map));
}

template <>
FigurePtr draw_figure(const MinimalityAnalysis& request, const Sweep& sweep, FigureSource& from) {
  RowColumns columns{.values = sweep.values};
  std::vector<RankedList> lists{{"Without each member"}, {"Without each group"}};
  for (const AblationCell& cell : request.cells(from)) {
    const Mean lost = sweep.measured.share_of_gap(losses_by(sweep, std::ssize(columns.names)));
    const std::string members = spell_selection(cell.members, from.architecture());
    columns.names.push_back("without " + members +
                            (cell.at.empty() ? "" : "@" + cell.at.spelling()));
    if (cell.members.size() > 1) {
      lists[1].rows.push_back({.label = qt(cell.name.empty() ? members : cell.name),
                               .value = lost.value,
                               .detail = qt(members),
                               .error = lost.error});
    } else {
      lists[0].rows.push_back(
          {.label = {qt(cell.members.front().label() + "\t" + cell.name).trimmed(),
                     qt(members + "  " + cell.name).trimmed()},
           .value = lost.value,
           .target = target_of(cell.members.front()),
           .error = lost.error});
    }
  }

  for (RankedList& list : lists) {
    std::ranges::stable_sort(list.rows, std::greater(), [](const ListRow& row) {
      return std::isnan(row.value) ? -INFINITY : row.value;
    });
  }
  if (lists[1].rows.empty()) lists.pop_back();

  return ranked_lists(task_caption(from, "Minimality: faithfulness lost without each member",
                                   "minimality", sweep.measured, std::move(columns)),
                      lists, 260);
}

}  // namespace residua::ui
