#pragma once

#include "engine/analyses/request/task_options.h"

namespace residua {

struct MlpNeuronsAnalysis {
  static constexpr About about{"mlp-neurons",
                               "An MLP's part of a logit by neuron, on a text or over a task",
                               kReadsTraceOrTask};

  AnswerOptions target;
  std::optional<Index> layer;
  Index top = 20;

  void parameters(Parameters& p) {
    target.parameters(p);
    p("layer", layer, "The MLP's layer").required();
    list_top(p, top).presentation();
  }

  void resolve(Session& session) {
    neuron_sites(session.architecture(), *layer);
    resolve_for_text_or_task(target, session);
  }

  LogitParts run(Session& session) const { return logit_parts(target, layer, session); }

  Json to_json(const LogitParts& parts, Session& session) const {
    return logit_parts_json(parts, target, session);
  }

  std::string to_terminal(const LogitParts& parts, Session& session) const {
    return logit_parts_text(to_json(parts, session), parts, top, session);
  }
};

}  // namespace residua
