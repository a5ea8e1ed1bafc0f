#pragma once

#include "engine/analyses/request/options.h"
#include "engine/circuits/composition.h"
#include "engine/paths/selection.h"

namespace residua {

struct CompositionAnalysis {
  static constexpr About about{"composition", "How much each head reads from each earlier one"};

  enum class Figure { Map, Partners, Wiring };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>(
        {{Map, "map"}, {Partners, "partners"}, {Wiring, "wiring"}});
  }

  CompositionKind kind = CompositionKind::K;
  std::optional<HeadId> head;
  std::optional<Index> top;
  bool raw = false;
  HeadScore score = HeadScore::Induction;
  Figure figure = Figure::Map;
  // These three are selections, such as "4.*, 5.1". An empty one is every head, or marks none.
  std::string writers;
  std::string readers;
  std::string marked;
  bool one_kind = false;

  void parameters(Parameters& p) {
    p("kind", kind, "The later head's input");
    p("head", head, "Only this head's pairs").presentation();
    p("top", top, "Only the strongest pairs, in order")
        .shown_as("K")
        .range(1, 1'000'000)
        .presentation()
        .on_page(3);
    p("no-baseline", raw, "Draw the raw scores").presentation();
    p("score", score, "What colours the wiring diagram").presentation();
    p("writers", writers, "Draw only these earlier heads, such as L4H11 or 2-4.*")
        .shown_as("HEADS")
        .naming_parts()
        .presentation();
    p("readers", readers, "Draw only these later heads")
        .shown_as("HEADS")
        .naming_parts()
        .presentation();
    p("mark", marked, "Outline and name these heads on the map")
        .shown_as("HEADS")
        .naming_parts()
        .presentation();
    p("one-kind", one_kind, "Draw only the wires of --kind, and not all three")
        .presentation()
        .on_page(true);
    list_figure(p, figure);
  }

  /// The heads of a selection, in order.
  static std::vector<HeadId> heads_in(const std::string& selection, const Architecture& a) {
    if (selection.empty()) return all_heads(a);
    std::vector<HeadId> heads;
    for (const Component& each : parse_selection(selection, a)) {
      if (!each.is_head())
        throw Error(each.name() + " is not a head", "Composition is between heads");
      heads.push_back(each.head());
    }
    std::ranges::sort(heads);
    return heads;
  }

  void resolve(Session& session) const {
    for (const std::string* each : {&writers, &readers, &marked})
      heads_in(*each, session.architecture());
    refuse_if(figure == Figure::Partners && !head, "--figure partners needs --head");
  }

  Composition run(Session& session) const {
    return composition(session.weights(), kind, session.seed(), session.task);
  }

  /// The partners or wires to draw.
  Index drawn() const { return top.value_or(figure == Figure::Partners ? 10 : head ? 3 : 20); }

  Json to_json(const Composition& map, Session&) const {
    std::vector<Entry> pairs;
    for (Index from = 0; from < map.size(); ++from) {
      for (Index to = (map.head_at(from).layer + 1) * map.n_heads; to < map.size(); ++to) {
        if (!head || map.head_at(from) == head || map.head_at(to) == head)
          pairs.push_back({from, to, map.raw[from * map.size() + to]});
      }
    }
    Json scores = Json::array();
    for (const Entry& pair : top ? largest(pairs, *top) : pairs) {
      scores.push_back({{"from", map.head_at(pair.row).name()},
                        {"to", map.head_at(pair.col).name()},
                        {"raw", tidy(pair.value)},
                        {"score", tidy(pair.value - map.baseline)}});
    }
    return {{"kind", key_of(kind)}, {"baseline", tidy(map.baseline)}, {"scores", scores}};
  }
};

}  // namespace residua
