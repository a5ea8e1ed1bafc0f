#include "engine/analyses/composition.h"
#include "ui/charts/wiring.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/head_figures.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

// The heads to draw, without those that have no partner among the others.
struct ChosenHeads {
  ChosenHeads(const CompositionAnalysis& request, const Architecture& a)
      : writers(CompositionAnalysis::heads_in(request.writers, a)),
        readers(CompositionAnalysis::heads_in(request.readers, a)) {
    const Index first = writers.front().layer;
    const Index last = readers.back().layer;
    std::erase_if(writers, [&](HeadId id) { return id.layer >= last; });
    std::erase_if(readers, [&](HeadId id) { return id.layer <= first; });
    if (writers.empty())
      throw Error("None of the chosen writers is in an earlier layer than a chosen reader",
                  "A head can only read the layers before its own");
  }

  std::vector<HeadId> writers;
  std::vector<HeadId> readers;
};

// The strongest above the baseline, of all the maps' kinds: into `head`, or with none, anywhere.
std::vector<Wire> strongest_wires(std::span<const Composition> maps, const ChosenHeads& chosen,
                                  std::optional<HeadId> head, Index count) {
  std::vector<Wire> wires;
  for (const Composition& map : maps) {
    const WireKind kind = from_key<WireKind>(key_of(map.kind)).value();
    for (const HeadId to : head ? std::vector{*head} : chosen.readers) {
      for (const HeadId from : chosen.writers) {
        const float score = map.raw_of(from, to) - map.baseline;
        if (score > 0) wires.push_back({kind, from, to, score});
      }
    }
  }
  std::ranges::stable_sort(wires, std::greater(), &Wire::score);
  wires.resize(std::min(count, std::ssize(wires)));
  return wires;
}

std::optional<Index> place_among(const std::vector<HeadId>& heads, HeadId head) {
  const auto found = std::ranges::lower_bound(heads, head);
  return found != heads.end() && *found == head ? std::optional(found - heads.begin())
                                                : std::nullopt;
}

HeatmapAxis head_axis(const Wording& title, const std::vector<HeadId>& heads,
                      const std::vector<HeadId>& marked) {
  HeatmapAxis axis{.title = title, .group = 2};
  for (const HeadId id : heads) axis.labels.push_back(name_of(id));
  for (const HeadId id : marked) {
    if (const auto place = place_among(heads, id)) axis.marked.push_back(*place);
  }
  return axis;
}

FigurePtr composition_map(FigureSource& from, const CompositionAnalysis& request,
                          const Composition& map) {
  constexpr Index kNamedPairs = 3;
  const Architecture& a = from.architecture();
  const ChosenHeads chosen(request, a);
  std::vector<HeadId> marked;
  if (!request.marked.empty()) marked = CompositionAnalysis::heads_in(request.marked, a);
  if (request.head) marked.push_back(*request.head);
  SignedHeatmap cells{head_axis("Earlier head (writes)", chosen.writers, marked),
                      head_axis("Later head (reads)", chosen.readers, marked),
                      {},
                      request.raw
                          ? Wording("Composition score", "Raw score")
                          : Wording("Score minus the random baseline", "Score less the baseline"),
                      chosen.writers.size() * chosen.readers.size() > 2000 ? 0.99 : 1};
  for (const HeadId writer : chosen.writers) {
    for (const HeadId reader : chosen.readers)
      cells.values.push_back(map.raw_of(writer, reader) - (request.raw ? 0 : map.baseline));
  }
  if (marked.empty()) cells.named = largest_in_size(cells.values, kNamedPairs);
  cells.target_of = [chosen](Index row, Index col) {
    return Target{.head = chosen.readers[col], .partner = chosen.writers[row]};
  };
  cells.cell_of = [chosen](const Target& target) -> std::optional<Index> {
    if (!target.head || !target.partner || target.partner->layer >= target.head->layer)
      return std::nullopt;
    const auto row = place_among(chosen.writers, *target.partner);
    const auto col = place_among(chosen.readers, *target.head);
    return row && col ? std::optional(*row * std::ssize(chosen.readers) + *col) : std::nullopt;
  };
  const bool is_whole = request.writers.empty() && request.readers.empty();
  return signed_heatmap(
      from.weights_caption(label_of(map.kind) + QString(is_whole ? "-composition of every pair"
                                                                 : "-composition of chosen heads"),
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
        {title_of(each.head), each.score + added, {.head = head, .partner = each.head}});
  }
  for (const Partner& each : map.readers_of(head, top)) {
    lists[1].rows.push_back(
        {title_of(each.head), each.score + added, {.head = each.head, .partner = head}});
  }
  return ranked_lists(
      from.weights_caption(QString(label_of(map.kind)) + "-composition with " + name_of(head),
                           "partners"),
      std::move(lists), 180);
}

FigurePtr wiring_diagram(FigureSource& from, const CompositionAnalysis& request,
                         const Composition& own) {
  std::vector<Composition> maps;
  for (const CompositionKind kind : kCompositionKinds) {
    if (kind == own.kind || !request.one_kind)
      maps.push_back(*result_of(CompositionAnalysis{kind}, from));
  }
  const HeadScore score = request.score;
  const ScoresPtr scores = from.scores();
  const QString title = "Strongest " + (request.one_kind ? label_of(own.kind) + QString("-") : "") +
                        "composition " +
                        (request.head ? "into " + name_of(*request.head) : "in the model");
  const GridStyle style{.n_layers = scores->n_layers,
                        .n_heads = scores->n_heads,
                        .quantity = label_of(score) + QString(" score"),
                        .largest = ceiling_of(score, *scores)};
  return wiring_chart(
      from.weights_caption(title, "wiring"), style, scores->of(score),
      strongest_wires(maps, {request, from.architecture()}, request.head, request.drawn()));
}

}  // namespace

template <>
FigurePtr draw_figure(const CompositionAnalysis& request, const Composition& map,
                      FigureSource& from) {
  using enum CompositionAnalysis::Figure;
  if (request.figure == Map) return composition_map(from, request, map);
  if (request.figure == Partners)
    return partner_lists(from, map, *request.head, request.drawn(), request.raw);
  return wiring_diagram(from, request, map);
}

}  // namespace residua::ui
