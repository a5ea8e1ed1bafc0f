#include "ui/figures/index_figures.h"

#include <numeric>

#include "engine/analyses/neuron.h"
#include "engine/analyses/similar.h"
#include "engine/analyses/test_neuron.h"
#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"
#include "ui/charts/histogram.h"
#include "ui/charts/plot.h"
#include "ui/charts/ranked_lists.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

Caption caption_of(const FigureSource& from, const Unit& unit, const QString& title,
                   const char* stem) {
  return from.caption(title_of(unit) + title, qt(unit.space + "-" + unit.name()) + "-" + stem);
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
    sections.push_back({significant(interval.low, 4) + " to " + significant(interval.high, 4) +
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

void add_point(PlotSeries& series, double x, const Estimate& share, const QString& label) {
  series.points.push_back({x, share.value, label});
  series.band.emplace_back(share.low, share.high);
}

void add_series(Plot& plot, const HypothesisTest& test, const QString& suffix) {
  PlotSeries precision{"Precision" + suffix};
  PlotSeries recall{"Recall" + suffix};
  for (auto level = test.levels.rbegin(); level != test.levels.rend(); ++level) {
    const QString low = QString::number(level->low, 'g', 4);
    add_point(precision, level->low / test.max, level->precision,
              QString("%1 firings from %2 to %3, of which %4 were checked")
                  .arg(level->tokens)
                  .arg(low)
                  .arg(level->high, 0, 'g', 4)
                  .arg(level->firings));
    add_point(recall, level->low / test.max, test.recall(*level),
              QString("%1 of %2 matches reach %3").arg(level->reaching).arg(test.matches).arg(low));
  }
  plot.series.push_back(precision);
  if (test.matches > 0) plot.series.push_back(recall);
}

// The data has every level with its interval. The drawing leaves out those with no tokens.
void set_test_data(Plot& plot) {
  plot.write_data = [all = plot](CsvWriter& csv) {
    csv.row("series", "label", all.x_title.toStdString(), all.y_title.toStdString(), "low", "high");
    for (const PlotSeries& series : all.series) {
      for (std::size_t i = 0; i < series.points.size(); ++i) {
        const PlotPoint& point = series.points[i];
        for (const QString& text : {series.name, point.label}) csv.add(text.toStdString());
        for (const double value : {point.x, point.y, series.band[i].first, series.band[i].second})
          csv.add(static_cast<float>(value));
        csv.end_row();
      }
    }
  };
  for (PlotSeries& series : plot.series) {
    std::erase_if(series.points, [](const PlotPoint& point) { return std::isnan(point.y); });
    std::erase_if(series.band, [](const auto& ends) { return std::isnan(ends.first); });
    for (std::size_t i = 0; i < series.points.size(); ++i)
      series.points[i].label +=
          QString("\n95% interval  %1 to %2")
              .arg(decimal(series.band[i].first, 2), decimal(series.band[i].second, 2));
  }
}

}  // namespace

std::vector<ShadedSnippet> shown_snippets(const UnitReport& report, bool by_interval) {
  std::vector<ShadedSnippet> all;
  for (const SnippetSection& section : sections_of(report, by_interval))
    all.insert(all.end(), section.snippets.begin(), section.snippets.end());
  return all;
}

template <>
FigurePtr draw_figure(const NeuronAnalysis& request, const UnitReport& report, FigureSource& from) {
  SnippetList list = list_of(from.index(request.index), report.id);
  if (request.figure == NeuronAnalysis::Figure::Histogram) {
    const QString title = traits_of(report.id.space).is_length
                              ? ": the length of its output"
                              : " is above zero on " +
                                    decimal(100 * report.density, report.density < 0.01 ? 3 : 1) +
                                    "% of tokens";
    return histogram_chart(caption_of(from, report.id, title, "histogram"),
                           bars_of(report.counts, list.is_signed));
  }
  const bool by_interval = request.figure == NeuronAnalysis::Figure::Intervals;
  list.sections = sections_of(report, by_interval);
  if (list.sections.empty()) list.sections.emplace_back();
  for (const Index row : request.expanded()) list.expanded.insert(row);
  const QString title = by_interval ? ": samples from each interval" : ": strongest examples";
  return snippet_list(caption_of(from, report.id, title, key_of(request.figure)), std::move(list));
}

template <>
FigurePtr draw_figure(const SimilarAnalysis& request, const SimilarAnalysis::Similar& found,
                      FigureSource& from) {
  const auto list_for = [](const QString& title, const NeuronIndex& of,
                           const std::vector<RankedUnit>& units, bool leads) {
    RankedList list{.title = title, .full_scale = 1};
    for (const auto& [id, correlation] : units) {
      const std::vector<Snippet> strongest = of.report(id).strongest;
      QString tokens;
      for (const Snippet& each :
           std::span(strongest).first(std::min<std::size_t>(strongest.size(), 3)))
        tokens += " " + qt(token_label(of.token_texts()[each.ids[each.marked]]));
      ListRow row{qt(id.label()) + "\t" + tokens.trimmed(), correlation};
      if (leads) row.target = target_of(id);
      list.rows.push_back(row);
    }
    return list;
  };
  const NeuronIndex& index = from.index(request.index);
  std::vector lists{
      list_for("In this model, with their strongest tokens", index, found.here, true)};
  if (!request.other.empty()) {
    const NeuronIndex& other = from.index(request.other);
    lists.push_back(list_for("In " + qt(printable(other.info().provenance.model)).section('/', -1),
                             other, found.there, false));
  }
  return ranked_lists(
      caption_of(from, request.unit.in(index), ": correlation on the same text", "similar"),
      std::move(lists), 300, [found](CsvWriter& csv) {
        csv.row("model", "layer", "index", "correlation");
        for (const auto* list : {&found.here, &found.there}) {
          for (const RankedUnit& each : *list)
            csv.row(list == &found.here ? "this" : "other", each.id.layer, each.id.index,
                    each.value);
        }
      });
}

template <>
FigurePtr draw_figure(const TestNeuronAnalysis& request, const TestNeuronAnalysis::Tests& tests,
                      FigureSource& from) {
  const NeuronIndex& index = from.index(request.index);
  const Unit unit = request.unit.in(index);
  const HypothesisTest& test = tests.own;
  if (request.figure == TestNeuronAnalysis::Figure::Misses) {
    SnippetList list = list_of(index, unit);
    list.sections = {{"It fires, and there is no match", shaded(test.unexplained), test.max},
                     {"There is a match, and it stays under a quarter of its maximum",
                      shaded(test.missed), test.max,
                      !request.measures_recall() ? "This needs the model, and a neuron."
                      : test.matches == 0        ? "Nothing in the index's text matches."
                                                 : QString("None of %1.").arg(test.matches)}};
    return snippet_list(caption_of(from, unit, ": what the expression misses", "misses"),
                        std::move(list));
  }
  Plot plot{.x_title = "Activation, as a share of the maximum",
            .y_title = "Share",
            .range = QRectF(0, -0.03, 1.02, 1.06)};
  add_series(plot, test, "");
  for (const auto& [space, other] : tests.other_readings)
    add_series(plot, other, qt(traits_of(space).qualifier));
  if (plot.series.size() == 1) plot.y_title = "Precision";
  set_test_data(plot);
  return plot_figure(
      caption_of(from, unit, " against " + qt(excerpt(printable(request.regex))), "test"),
      std::move(plot));
}

}  // namespace residua::ui
