#include "ui/figures/index_figures.h"

#include <numeric>

#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"
#include "ui/charts/histogram.h"
#include "ui/charts/plot.h"
#include "ui/charts/ranked_lists.h"
#include "ui/figures/command_line.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

CommandLine command_on(const char* name, const NeuronIndex& index, const Unit& unit) {
  return with_unit({name, {index.path()}, {}}, unit);
}

Caption caption_of(const NeuronIndex& index, const Unit& unit, const QString& title,
                   const char* stem, const CommandLine& line) {
  return {title_of(unit) + title, qt(unit.space + "-" + unit.name()) + "-" + stem, line.text(),
          index.info().provenance};
}

SnippetList list_of(const NeuronIndex& index, const Unit& unit) {
  return {.text_of =
              [&index](TokenId id) {
                return (index.info().has_tokenizer ? "" : " ") + index.token_texts()[id];
              },
          .has_start_token = index.info().provenance.start_token.has_value(),
          .is_signed = index.info().space(unit.space).is_signed};
}

std::vector<ShadedSnippet> shaded(const std::vector<Snippet>& snippets) {
  std::vector<ShadedSnippet> all(snippets.size());
  std::ranges::transform(snippets, all.begin(), [](const Snippet& each) {
    return ShadedSnippet{each.ids,    each.activations, each.first,
                         each.marked, each.source,      each.offset};
  });
  return all;
}

std::vector<SnippetSection> sections_of(const UnitReport& report, bool by_interval) {
  const float largest = report.max > 0 ? report.max : 1;
  if (!by_interval) return {{{}, shaded(report.strongest), largest}};
  std::vector<SnippetSection> sections;
  sections.reserve(report.intervals.size() + 1);
  for (const Interval& interval : report.intervals) {
    sections.push_back(
        {QString("%1 to %2").arg(interval.low, 0, 'g', 4).arg(interval.high, 0, 'g', 4) +
             qt(": " + counted(interval.tokens, "token")),
         shaded(interval.samples), largest});
  }
  if (traits_of(report.id.space).is_length) return sections;
  const auto negative = std::ranges::find_if(
      report.intervals, [](const Interval& interval) { return interval.low < 0; });
  sections.insert(sections.begin() + (negative - report.intervals.begin()),
                  {"Silent", shaded(report.silent), largest});
  return sections;
}

// What is far smaller than the unit's extremes shares one bar.
std::vector<HistogramBar> bars_of(const std::vector<Index>& counts, bool is_signed) {
  using namespace levels;
  constexpr int kShownBins = 24;
  int lowest = 0;
  int end = kBins;
  while (lowest < kSideBins && counts[lowest] == 0) ++lowest;
  while (end > kSideBins && counts[end - 1] == 0) --end;
  const int rest_first = is_signed ? std::min(lowest + kShownBins, kSideBins) : 0;
  const int rest_end = std::max(end - kShownBins, kSideBins);
  std::vector<HistogramBar> bars;
  for (int bin = lowest; bin < rest_first; ++bin)
    bars.push_back({bin_edge(bin), bin_edge(bin + 1), counts[bin]});
  bars.push_back({is_signed ? bin_edge(rest_first) : -INFINITY, bin_edge(rest_end),
                  std::accumulate(counts.begin() + rest_first, counts.begin() + rest_end, Index{0}),
                  true});
  for (int bin = rest_end; bin < end; ++bin)
    bars.push_back({bin_edge(bin), bin_edge(bin + 1), counts[bin]});
  return bars;
}

CommandLine command_of(const NeuronIndex& index, const HypothesisTests& tests) {
  CommandLine line =
      command_on("test-neuron", index, tests.request.unit).option("--regex", tests.request.regex);
  if (tests.request.matches != HypothesisRequest{}.matches)
    line.option("--matches", std::to_string(tests.request.matches));
  if (!tests.model) return line.flag("--no-model");
  line.option("--model", tests.model->model);
  if (!tests.model->config.empty()) line.option("--config", tests.model->config);
  return tests.model->tokenizer.empty() ? line : line.option("--tokenizer", tests.model->tokenizer);
}

void add_series(Plot& plot, const HypothesisTest& test, const QString& suffix) {
  PlotSeries precision{"Precision" + suffix};
  PlotSeries recall{"Recall" + suffix};
  for (auto level = test.levels.rbegin(); level != test.levels.rend(); ++level) {
    const QString low = QString::number(level->low, 'g', 4);
    precision.points.push_back({level->low / test.max, level->precision(),
                                QString("%1 of %2 firings from %3 to %4 match")
                                    .arg(level->fitting)
                                    .arg(level->firings)
                                    .arg(low)
                                    .arg(level->high, 0, 'g', 4)});
    recall.points.push_back(
        {level->low / test.max, test.recall(*level),
         QString("%1 of %2 matches reach %3").arg(level->reaching).arg(test.matches).arg(low)});
  }
  plot.series.push_back(precision);
  if (test.matches > 0) plot.series.push_back(recall);
}

}  // namespace

std::vector<ShadedSnippet> shown_snippets(const UnitReport& report, bool by_interval) {
  std::vector<ShadedSnippet> all;
  for (const SnippetSection& section : sections_of(report, by_interval))
    all.insert(all.end(), section.snippets.begin(), section.snippets.end());
  return all;
}

FigurePtr example_figure(const NeuronIndex& index, const UnitReport& report, bool by_interval,
                         const std::set<Index>& expanded) {
  SnippetList list = list_of(index, report.id);
  list.sections = sections_of(report, by_interval);
  if (list.sections.empty()) list.sections.emplace_back();
  list.expanded = expanded;
  CommandLine line = command_on("neuron", index, report.id);
  if (by_interval) line.option("--figure", "intervals");
  QStringList rows;
  for (const Index row : expanded) rows << QString::number(row);
  if (!rows.isEmpty()) line.option("--expand", rows.join(',').toStdString());
  return snippet_list(
      caption_of(index, report.id,
                 by_interval ? ": samples from each interval" : ": strongest examples",
                 by_interval ? "intervals" : "examples", line),
      std::move(list));
}

FigurePtr histogram_figure(const NeuronIndex& index, const UnitReport& report) {
  const QString title = traits_of(report.id.space).is_length
                            ? ": the length of its output"
                            : " is above zero on " +
                                  decimal(100 * report.density, report.density < 0.01 ? 3 : 1) +
                                  "% of tokens";
  return histogram_chart(
      caption_of(index, report.id, title, "histogram",
                 command_on("neuron", index, report.id).option("--figure", "histogram")),
      bars_of(report.counts, list_of(index, report.id).is_signed));
}

FigurePtr similar_lists(const NeuronIndex& index, const Unit& unit,
                        const std::vector<RankedUnit>& here, const NeuronIndex* other,
                        const std::vector<RankedUnit>& there, Index top) {
  const auto list_for = [](const QString& title, const NeuronIndex& of,
                           const std::vector<RankedUnit>& units, bool leads) {
    RankedList list{.title = title, .full_scale = 1};
    for (const auto& [id, correlation] : units) {
      const std::vector<Snippet> strongest = of.report(id).strongest;
      ListRow row{qt(id.name()).leftJustified(9), correlation};
      for (const Snippet& each :
           std::span(strongest).first(std::min<std::size_t>(strongest.size(), 3)))
        row.label += " " + qt(token_label(of.token_texts()[each.ids[each.marked]]));
      if (leads) row.target = target_of(id);
      list.rows.push_back(row);
    }
    return list;
  };
  std::vector lists{list_for("In this model, with their strongest tokens", index, here, true)};
  CommandLine line = command_on("similar", index, unit).option("--top", std::to_string(top));
  if (other != nullptr) {
    lists.push_back(list_for("In " + qt(printable(other->info().provenance.model)).section('/', -1),
                             *other, there, false));
    line.option("--other", other->path());
  }
  return ranked_lists(caption_of(index, unit, ": correlation on the same text", "similar", line),
                      std::move(lists), 300, [here, there](CsvWriter& csv) {
                        csv.row("model", "layer", "index", "correlation");
                        for (const auto* list : {&here, &there}) {
                          for (const RankedUnit& each : *list)
                            csv.row(list == &here ? "this" : "other", each.id.layer, each.id.index,
                                    each.value);
                        }
                      });
}

HypothesisTests::HypothesisTests(const NeuronIndex& index, HypothesisRequest asked,
                                 const FoldedModel* with, const OpenRequest& opened_as,
                                 const Task& task)
    : request(std::move(asked)), own(test_hypothesis(index, with, request, task)) {
  if (with != nullptr) model = opened_as;
  if (request.unit != base_of(request.unit)) return;
  for (const std::string& space : index.info().other_readings_of(request.unit.space)) {
    HypothesisRequest other = request;
    other.unit.space = space;
    if (index.report(other.unit).max > 0)
      other_readings[space] = test_hypothesis(index, with, other, task);
  }
}

FigurePtr hypothesis_plot(const NeuronIndex& index, const HypothesisTests& tests) {
  Plot plot{.x_title = "Activation, as a share of the maximum",
            .y_title = "Share",
            .range = QRectF(0, -0.03, 1.02, 1.06)};
  add_series(plot, tests.own, "");
  for (const auto& [space, test] : tests.other_readings)
    add_series(plot, test, qt(traits_of(space).qualifier));
  if (plot.series.size() == 1) plot.y_title = "Precision";
  return plot_figure(caption_of(index, tests.request.unit,
                                " against " + qt(excerpt(printable(tests.request.regex))), "test",
                                command_of(index, tests)),
                     std::move(plot));
}

FigurePtr hypothesis_misses(const NeuronIndex& index, const HypothesisTests& tests) {
  const HypothesisTest& test = tests.own;
  SnippetList list = list_of(index, tests.request.unit);
  list.sections = {{"It fires, and there is no match", shaded(test.unexplained), test.max},
                   {"There is a match, and it stays under a quarter of its maximum",
                    shaded(test.missed), test.max,
                    !tests.model || traits_of(tests.request.unit.space).is_length
                        ? "This needs the model, and a neuron."
                    : test.matches == 0 ? "Nothing in the index's text matches."
                                        : QString("None of %1.").arg(test.matches)}};
  return snippet_list(caption_of(index, tests.request.unit, ": what the expression misses",
                                 "misses", command_of(index, tests).option("--figure", "misses")),
                      std::move(list));
}

}  // namespace residua::ui
