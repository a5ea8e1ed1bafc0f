#pragma once

#include "engine/analyses/request/task_options.h"
#include "engine/circuits/composition.h"
#include "engine/paths/discovery/edge_sets.h"

namespace residua {

struct PatchEdgeAnalysis {
  static constexpr About about{"patch-edge",
                               "The exact effect of one edge on a task, and its composition score",
                               {.model = true, .task = true}};

  struct Found : Sweep {
    std::optional<float> composition;  ///< Of an edge between two heads.

    /// For each row, the part of the metric that is lost. An edge's score estimates its mean.
    std::vector<float> effects() const { return differences(measured.clean, values.column(0)); }
  };

  std::string from;
  std::string to;

  void parameters(Parameters& p) {
    p("from", from, "The writer").shown_as("embed|L.H|mlpL").required().naming_parts();
    p("to", to, "The reader").shown_as("L.H.q|k|v|mlpL|logits").required().naming_parts();
  }

  StreamEdge edge(Session& session) const {
    return StreamEdge::parse(from, to, session.architecture());
  }

  void resolve(Session& session) const { edge(session); }

  Found run(Session& session) const {
    const StreamEdge own = edge(session);
    std::optional<float> composition;
    if (const std::optional<HeadInput> input = own.to.input(); input && own.from.is_head())
      composition = composition_score(session.weights(), own.from.head(), own.to.head(), *input);
    const auto show = [&](const Sweep& so_far) { session.show_so_far(Found{so_far, composition}); };
    return with_warnings(
        Found{patch_edge(*session.model(), *session.prompt_task(), own, session.task, show),
              composition},
        session);
  }

  Json to_json(const Found& found, Session& session) const {
    Json out = measurement_json(found.measured, session);
    out.update({{"from", end_name(edge(session).from)},
                {"to", end_name(edge(session).to)},
                {"patched", mean_json(found.values.mean(0))},
                {"effect", mean_json(average(found.effects()))},
                {"share_lost", mean_json(found.measured.share_of_gap(found.effects()))},
                {"composition", found.composition ? Json(tidy(*found.composition)) : Json()}});
    return out;
  }

  std::string to_terminal(const Found& found, Session& session) const {
    const StreamEdge own = edge(session);
    return measurement_text(found.measured, session) + "\nWith the corrupt output of " +
           end_label(own.from) + " sent to " + end_label(own.to) + " alone, the metric is " +
           mean_text(found.values.mean(0)) + ".\nThe edge's effect is " +
           mean_text(average(found.effects())) + ", and its share of the gap " +
           mean_text(found.measured.share_of_gap(found.effects())) + ".\n" +
           (found.composition
                ? "Its composition score is " + mean_text({*found.composition}) + ".\n"
                : "");
  }
};

}  // namespace residua
