#include "engine/analyses/terms.h"
#include "engine/core/strings.h"
#include "ui/charts/plot.h"
#include "ui/figures/figure_source.h"

namespace residua::ui {
namespace {

std::vector<RankedList> order_lists(const Compared<Terms>& terms) {
  std::vector<RankedList> lists{
      {"Loss with paths through at most this many heads"},
      {Wording("Loss reduction from each order", "Worth: the drop in loss")}};
  lists[1].has_own_scale = true;
  const auto add = [&](RankedList& list, const QString& label, bool summary, const auto& value) {
    list.rows.push_back({.label = label, .value = value(terms.now), .summary = summary});
    if (terms.before) list.rows.back().before = value(*terms.before);
  };
  for (std::size_t n = 0; n < terms.now.orders.size(); ++n) {
    const QString label = QString("Order %1").arg(n);
    add(lists[0], label, false, [&](const Terms& of) { return of.orders[n]; });
    if (n > 0)
      add(lists[1], label, false, [&](const Terms& of) { return of.orders[n - 1] - of.orders[n]; });
  }
  add(lists[0], "The model", true, [](const Terms& of) { return of.loss; });
  add(lists[1], "Remainder", true, [](const Terms& of) { return of.orders.back() - of.loss; });
  return lists;
}

std::vector<PlotSeries> layer_series(const Terms& terms, TermSplit split, const QString& suffix) {
  const bool sides = split == TermSplit::Side;
  std::vector<PlotSeries> series{{(sides ? "Q-composition" : "Alone") + suffix},
                                 {(sides ? "K-composition" : "Beside the other layers") + suffix}};
  for (std::size_t layer = 0; layer < (sides ? terms.direct_keys : terms.only_layer).size();
       ++layer) {
    const std::array worth = sides ? std::array{terms.direct_queries[layer] - terms.loss,
                                                terms.direct_keys[layer] - terms.loss}
                                   : std::array{terms.orders[0] - terms.only_layer[layer],
                                                terms.without_layer[layer] - terms.orders[1]};
    for (const int i : {0, 1})
      series[i].points.push_back({static_cast<double>(layer), worth[i],
                                  series[i].name + QString(", layer %1").arg(layer)});
  }
  return series;
}

}  // namespace

template <>
FigurePtr draw_figure(const TermsAnalysis& request, const Compared<Terms>& terms,
                      FigureSource& from) {
  const TermSplit split = request.split;
  const QString title = split == TermSplit::Order ? "Term importance by order"
                        : split == TermSplit::Layer
                            ? "Loss reduction from first-order terms, by layer"
                            : "Loss reduction from Q- and K-composition";
  Caption caption = from.caption(title + qt(", on " + counted(terms.now.tokens, "token")),
                                 QString("terms-") + key_of(split));
  if (split == TermSplit::Order) return ranked_lists(std::move(caption), order_lists(terms), 280);
  Plot plot{.x_title = "Layer",
            .y_title = {"Loss reduction (nats)", "Worth (nats)"},
            .series = layer_series(terms.now, split, ""),
            .from_zero = true};
  if (terms.before)
    std::ranges::move(layer_series(*terms.before, split, ", before"),
                      std::back_inserter(plot.series));
  return plot_figure(std::move(caption), std::move(plot));
}

}  // namespace residua::ui
