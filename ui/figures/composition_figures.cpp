#include "engine/analyses/composition.h"
#include "ui/charts/wiring.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/head_figures.h"

namespace residua::ui {
namespace {

// The strongest above the baseline, of all the maps' kinds: into `head`, or with none, anywhere.
std::vector<Wire> strongest_wires(std::span<const Composition> maps, std::optional<HeadId> head,
                                  Index count) {
  std::vector<Wire> wires;
  for (const Composition& map : maps) {
    const WireKind kind = from_key<WireKind>(key_of(map.kind)).value();
    for (Index i = 0; i < map.size(); ++i) {
      const HeadId to = map.head_at(i);
      if (head && to != *head) continue;
      for (const Partner& each : map.read_by(to, count)) {
        if (each.score > 0) wires.push_back({kind, each.head, to, each.score});
      }
    }
  }
  std::ranges::stable_sort(wires, std::greater(), &Wire::score);
  wires.resize(std::min(count, std::ssize(wires)));
  return wires;
}

FigurePtr composition_map(FigureSource& from, const Composition& map, bool raw) {
  // The last layer has no readers, and the first nothing to read.
  const Index heads = map.n_heads;
  const Index side = map.size() - heads;
  SignedHeatmap cells{{"Earlier head (writes)", {}, heads},
                      {"Later head (reads)", {}, heads},
                      {},
                      raw ? "Raw score" : "Score less the baseline",
                      0.99};
  for (Index i = 0; i < side; ++i) {
    cells.rows.labels.push_back(qt(map.head_at(i).name()));
    cells.cols.labels.push_back(qt(map.head_at(i + heads).name()));
    for (Index j = 0; j < side; ++j)
      cells.values.push_back(map.raw[i * map.size() + j + heads] - (raw ? 0 : map.baseline));
  }
  cells.target_of = [heads](Index row, Index col) {
    return Target{.head = HeadId{col / heads + 1, col % heads},
                  .partner = HeadId{row / heads, row % heads}};
  };
  cells.cell_of = [heads, side](const Target& target) -> std::optional<Index> {
    if (!target.head || !target.partner || target.partner->layer >= target.head->layer)
      return std::nullopt;
    return (target.partner->layer * heads + target.partner->head) * side +
           (target.head->layer - 1) * heads + target.head->head;
  };
  return signed_heatmap(
      from.weights_caption(QString(label_of(map.kind)) + "-composition of every pair",
                           QString("composition-") + key_of(map.kind)),
      std::move(cells));
}

FigurePtr partner_lists(FigureSource& from, const Composition& map, HeadId head, Index top,
                        bool raw) {
  std::vector<RankedList> lists{{"Reads from", {}, "Nothing: it is in the first layer"},
                                {"Is read by", {}, "Nothing: it is in the last layer"}};
  const float added = raw ? map.baseline : 0;
  for (const Partner& each : map.read_by(head, top)) {
    lists[0].rows.push_back(
        {"Head " + qt(each.head.name()), each.score + added, {.head = head, .partner = each.head}});
  }
  for (const Partner& each : map.readers_of(head, top)) {
    lists[1].rows.push_back(
        {"Head " + qt(each.head.name()), each.score + added, {.head = each.head, .partner = head}});
  }
  return ranked_lists(
      from.weights_caption(QString(label_of(map.kind)) + " partners of " + qt(head.name()),
                           "partners"),
      std::move(lists), 180);
}

FigurePtr wiring_diagram(FigureSource& from, std::optional<HeadId> head, Index count,
                         HeadScore score) {
  std::vector<Composition> maps(kCompositionKinds.size());
  std::ranges::transform(kCompositionKinds, maps.begin(), [&](CompositionKind kind) {
    return *result_of(CompositionAnalysis{kind}, from);
  });
  const ScoresPtr scores = from.scores();
  const QString title =
      head ? "Strongest inputs of head " + qt(head->name()) : "Strongest composition in the model";
  const GridStyle style{.n_layers = scores->n_layers,
                        .n_heads = scores->n_heads,
                        .quantity = label_of(score) + QString(" score"),
                        .largest = ceiling_of(score, *scores)};
  return wiring_chart(from.weights_caption(title, "wiring"), style, scores->of(score),
                      strongest_wires(maps, head, count));
}

}  // namespace

template <>
FigurePtr draw_figure(const CompositionAnalysis& request, const Composition& map,
                      FigureSource& from) {
  using enum CompositionAnalysis::Figure;
  if (request.figure == Map) return composition_map(from, map, request.raw);
  if (request.figure == Partners)
    return partner_lists(from, map, *request.head, request.drawn(), request.raw);
  return wiring_diagram(from, request.head, request.drawn(), request.score);
}

}  // namespace residua::ui
