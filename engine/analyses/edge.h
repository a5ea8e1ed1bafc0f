#pragma once

#include "engine/analyses/request/options.h"
#include "engine/model/forward.h"
#include "engine/paths/score_paths.h"

namespace residua {

struct EdgeAnalysis {
  static constexpr About about{
      "edge", "What one head gives a later head's Q, K or V on a text, and the cost of cutting it",
      kReadsTrace};

  std::optional<HeadId> from;
  std::string to;

  void parameters(Parameters& p) {
    p("from", from, "The head that writes").required();
    p("to", to, "The input that reads").shown_as("L.H.q|k|v").required().naming_parts();
  }

  Intervention cut(const Architecture& architecture) const {
    return Intervention::parse("cut:" + from->name() + ":" + to, architecture);
  }

  std::vector<float> run(Session& session) const {
    const Edge edge = cut(session.architecture()).edge;
    session.run({.losses = true, .traced = true});
    return edge_effects(session.trace(), edge);
  }

  Json to_json(const std::vector<float>& effects, Session& session) const {
    const PromptRunPtr now = session.run();
    Interventions with_cut = session.interventions();
    with_cut.list.push_back(cut(session.architecture()));
    const PromptRun after =
        intervene(now->unchanged ? now->unchanged : now, {.prompt = now->prompt, .losses = true},
                  with_cut, session.task);
    return {{"effects", positions_json(session.vocabulary(), now->prompt.ids, effects)},
            {"mean", tidy(mean_effect(effects))},
            {"loss", tidy(mean_loss(now->token_losses))},
            {"loss_when_cut", tidy(mean_loss(after.token_losses))}};
  }
};

}  // namespace residua
