#pragma once

#include "engine/analyses/request/options.h"
#include "engine/circuits/composition.h"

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

  void parameters(Parameters& p) {
    p("kind", kind, "The later head's input");
    p("head", head, "Only this head's pairs").presentation();
    p("top", top, "Only the strongest pairs, in order")
        .shown_as("K")
        .range(1, 1'000'000)
        .presentation()
        .on_page(figure == Figure::Partners ? 8 : 3);
    p("no-baseline", raw, "Draw the raw scores").presentation();
    p("score", score, "What colours the wiring diagram").presentation();
    list_figure(p, figure);
  }

  void resolve(Session&) const {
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
