#include "ui/figures/patch_figures.h"

#include "engine/analyses/patch.h"
#include "engine/core/strings.h"
#include "ui/charts/painting.h"
#include "ui/charts/pair_text.h"
#include "ui/figures/breakdowns.h"
#include "ui/figures/task_captions.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

QString sweep_title(const PatchRequest& request, const Patching& result, Metric metric) {
  using enum PatchSite;
  static const std::map<PatchSite, QString> kSites{{Resid, "the residual stream"},
                                                   {AttnOut, "attention outputs"},
                                                   {MlpOut, "MLP outputs"},
                                                   {Head, "heads"},
                                                   {HeadByPosition, "heads by position"},
                                                   {Q, "queries"},
                                                   {K, "keys"},
                                                   {V, "values"},
                                                   {Pattern, "attention patterns"},
                                                   {Path, ""}};
  QStringList receivers;
  for (const Component& receiver : request.receivers) receivers << name_of(receiver);
  const Measurement& measured = result.measured;
  const Index pairs = measured.size();
  const bool adds_mlps = request.site == Head && request.with_mlps;
  return (request.site == Path ? "Path patching to " : "Activation patching of ") +
         kSites.at(request.site) + (adds_mlps ? " and MLPs" : "") +
         (request.site != Path  ? ""
          : receivers.isEmpty() ? "the logits"
                                : receivers.join(", ")) +
         (request.at.empty() || is_by_position(request.site) ? ""
                                                             : " at " + qt(request.at.spelling())) +
         (request.recompute_mlps ? ", MLPs recomputed" : "") +
         (request.direction == PatchDirection::Noise ? ", noising" : "") + estimates_text(result) +
         QString(": %1 %2 clean, %3 corrupt")
             .arg(qt(phrase_for(metric)), decimal(average(measured.clean).value, 3),
                  decimal(average(measured.corrupt).value, 3)) +
         (pairs == 1 ? ""
          : measured.rows_done < pairs
              ? QString(", pair %1 of %2").arg(measured.rows_done + 1).arg(pairs)
              : qt(", " + counted(pairs, "pair")));
}

// A token's label, or the name of its position if it has one.
HeatmapAxis position_axis(const PatchGrid& grid, FigureSource& from) {
  HeatmapAxis axis{"Position"};
  for (const std::string& name : grid.positions) axis.labels.push_back(qt(name));
  if (!axis.labels.empty()) return axis;
  const PromptTask& task = *from.prompt_task();
  const PromptPair& first = task.rows.front();
  if (task.size() > 1) axis.title = "Position, with the first clean prompt";
  for (const TokenId id : first.clean.ids) axis.labels.push_back(from.label(id));
  const std::vector<std::string> names = task.position_names();
  for (const std::string& name : names.size() > 1 ? names : std::vector<std::string>())
    axis.labels[first.position(name)] = qt(name);
  return axis;
}

}  // namespace

QString answers_label(const std::vector<std::string>& answers) {
  const auto label = [](const std::string& text) { return shortened(qt(token_label(text)), 24); };
  if (answers.empty()) return {};
  if (answers.size() == 1) return label(answers.front());
  if (answers.size() == 2) return label(answers.front()) + ", " + label(answers.back());
  return label(answers.front()) + " … " + label(answers.back()) + " (" +
         QString::number(answers.size()) + ")";
}

FigurePtr pair_text(const Vocabulary& vocabulary, const PromptPair& pair) {
  const auto label = [&](const Prompt& prompt, std::optional<Index> position) {
    return position ? shortened(qt(token_label(vocabulary.text_of(prompt.ids[*position]))), 20)
                    : QString();
  };
  const std::vector<AlignedTokens> aligned = align(pair.clean, pair.corrupt);
  std::vector<PairColumn> columns(aligned.size());
  std::ranges::transform(aligned, columns.begin(), [&](const AlignedTokens& each) {
    return PairColumn{{label(pair.clean, each.first), label(pair.corrupt, each.second)},
                      each.differs};
  });
  const bool mismatched = pair.clean.ids.size() != pair.corrupt.ids.size();
  const std::string lengths =
      counted(std::ssize(pair.clean.ids), "token") +
      (mismatched ? " against " + grouped(std::ssize(pair.corrupt.ids)) : " each");
  return pair_chart(
      Caption{qt(pair.text.origin.empty()
                     ? lengths
                     : printable(fs::path(pair.text.origin).filename().string()) + ": " + lengths)},
      std::move(columns), mismatched);
}

template <>
FigurePtr draw_figure(const PatchAnalysis& request, const Patching& result, FigureSource& from) {
  const PatchRequest sweep = request.sweep(from);
  const PatchGrid& grid = result.grid;
  const Architecture& a = from.architecture();
  const bool by_position = is_by_position(sweep.site);
  const HeatmapAxis positions = by_position ? position_axis(grid, from) : HeatmapAxis();
  std::vector<Mean> effects;
  std::vector<ListRow> cells;
  RowColumns columns{.values = result.values};
  for (Index cell = 0; cell < result.values.cols(); ++cell) {
    const std::optional<Component> part = grid.component_at(cell, sweep.site, a.n_heads);
    const QString at = by_position ? " at " + positions.labels[cell % grid.cols] : "";
    effects.push_back(result.effect(cell));
    cells.push_back(
        {concatenated(
             {part ? title_of(*part) : Wording(QString("Layer %1").arg(cell / grid.cols)), at}),
         0, part ? target_of(*part) : Target{}});
    columns.names.push_back(
        (part ? part->name() : fmt::format("layer{}", cell / grid.cols)) +
        (!by_position ? ""
                      : "@" + (grid.positions.empty() ? std::to_string(cell % grid.cols)
                                                      : grid.positions[cell % grid.cols])));
  }
  const Wording quantity = sweep.direction == PatchDirection::Noise
                               ? Wording("Share of the effect lost", "Share lost")
                               : Wording("Share of the effect restored", "Share restored");
  Caption caption = from.caption(sweep_title(sweep, result, from.prompt_task()->metric),
                                 QString("patching-") + key_of(sweep.site));
  caption.write_rows = row_writer(from, result.measured, std::move(columns));
  const std::vector<Index> estimated = mark_estimates(result, cells);
  if (request.figure == CellFigure::List) {
    caption.file_stem += "-list";
    return largest_means(std::move(caption), quantity, cells, effects, request.top);
  }
  SignedHeatmap map =
      by_position ? map_of_means(numbered_axis("Layer", a.n_layers), positions, effects, quantity)
                  : component_map(a, effects, quantity);
  map.estimated = estimated;
  if (!by_position) return signed_heatmap(std::move(caption), std::move(map));

  if (sweep.site == PatchSite::HeadByPosition) {
    map.rows = {.title = "Head", .group = 2};
    for (const HeadId id : all_heads(a)) map.rows.labels.push_back(name_of(id));
  }
  map.target_of = [cells, cols = grid.cols](Index row, Index col) {
    Target target = cells[row * cols + col].target;
    target.item = row * cols + col;
    return target;
  };
  return signed_heatmap(std::move(caption), std::move(map));
}

}  // namespace residua::ui
