#pragma once

#include "engine/analyses/request/options.h"
#include "engine/circuits/head_structure.h"

namespace residua {

struct PositionsAnalysis {
  static constexpr About about{"positions", "A head's preference among positions"};

  enum class Figure { Offsets, Matrix };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>(
        {{Figure::Offsets, "offsets"}, {Figure::Matrix, "matrix"}});
  }

  std::optional<HeadId> head;
  Figure figure = Figure::Offsets;

  void parameters(Parameters& p) {
    p("head", head, "The head").required();
    list_figure(p, figure);
  }

  PositionalPreference run(Session& session) const {
    return positional_preference(session.weights(), *head, session.seed(), session.task);
  }

  Json to_json(const PositionalPreference& preference, Session&) const {
    Json offsets = Json::array();
    for (const float mean : preference.by_offset)
      offsets.push_back({{"offset", offsets.size()}, {"score", tidy(mean)}});
    return {{"from_weights", preference.from_weights}, {"offsets", offsets}};
  }
};

}  // namespace residua
