#pragma once

#include "engine/analyses/request/options.h"
#include "engine/circuits/head_structure.h"

namespace residua {

struct SingularAnalysis {
  static constexpr About about{"singular", "A head's singular directions, read as tokens"};

  CircuitOptions options;
  HeadMatrix matrix = HeadMatrix::Ov;
  Index directions = 4;
  Index top = 6;

  void parameters(Parameters& p) {
    options.parameters(p);
    p("circuit", matrix, "The matrix");
    p("directions", directions, "How many").range(1, 256).on_page(6);
    list_top(p, top);
  }

  void resolve(Session& session) const { note_distance(options.distance, session); }

  std::vector<SingularDirection> run(Session& session) const {
    return singular_directions(session.weights(), options.circuit(), matrix == HeadMatrix::Ov,
                               directions, top, session.task);
  }

  Json to_json(const std::vector<SingularDirection>& found, Session& session) const {
    const bool of_ov = matrix == HeadMatrix::Ov;
    Json list = Json::array();
    for (const SingularDirection& each : found) {
      for (const int end : {0, 1}) {
        list.push_back(
            {{"end", end == 0 ? "+" : "-"},
             {"value", tidy(static_cast<float>(each.value))},
             {of_ov ? "sources" : "destinations",
              tokens_json(session.vocabulary(), each.left[end])},
             {of_ov ? "outs" : "sources", tokens_json(session.vocabulary(), each.right[end])}});
      }
    }
    return {{"directions", list}};
  }
};

}  // namespace residua
