#pragma once

#include "engine/analyses/request/options.h"
#include "engine/checkpoint/stored_tensor.h"
#include "engine/units/virtual_weights.h"

namespace residua {

struct VirtualWeightsAnalysis {
  static constexpr About about{"virtual-weights",
                               "The weights between a writer and a later reader"};

  enum class Figure { Entries, Matrix };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>(
        {{Figure::Entries, "entries"}, {Figure::Matrix, "matrix"}});
  }

  std::string from;
  std::string to;
  Index top = 10;
  Figure figure = Figure::Entries;

  void parameters(Parameters& p) {
    p("from", from, "embed, pos, L5H1, mlp3 or L3N100")
        .shown_as("WRITER")
        .required()
        .naming_parts();
    p("to", to, "L5H1.q, L5H1.k, L5H1.v, mlp3, L3N100 or unembed")
        .shown_as("READER")
        .required()
        .naming_parts();
    list_top(p, top).on_page(9);
    list_figure(p, figure);
  }

  VirtualWeights run(Session& session) const {
    const Component writer = Component::parse(from, true, session.architecture());
    const Component reader = Component::parse(to, false, session.architecture());
    return virtual_weights(session.weights(), writer, reader, top, session.task);
  }

  Json to_json(const VirtualWeights& weights, Session&) const {
    const auto list = [](const std::vector<Entry>& entries) {
      Json all = Json::array();
      for (const Entry& entry : entries)
        all.push_back({{"row", entry.row}, {"column", entry.col}, {"value", tidy(entry.value)}});
      return all;
    };
    return {{"shape", to_text(Shape{weights.rows, weights.cols})},
            {"norm", weights.norm},
            {"relative_norm", weights.score},
            {"highest", list(weights.highest)},
            {"lowest", list(weights.lowest)}};
  }
};

}  // namespace residua
