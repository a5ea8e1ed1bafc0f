#pragma once

#include "engine/analyses/request/options.h"

namespace residua {

struct VirtualHeadsAnalysis {
  static constexpr About about{"virtual-heads", "Pairs of heads, by their part of a logit",
                               kReadsTrace};

  AnswerOptions target;
  Index top = 10;

  void parameters(Parameters& p) {
    target.parameters(p);
    list_top(p, top).presentation().on_page(15);
  }

  void resolve(Session& session) { target.resolve(session); }

  Compared<VirtualHeads> run(Session& session) const {
    return session.compared([&](const Trace& trace) {
      return virtual_heads(trace, target.logit(session), session.task);
    });
  }

  Json to_json(const Compared<VirtualHeads>& heads, Session& session) const {
    Json out = target.to_json(session);
    out.update({{"total", tidy(heads.now.total)},
                {"others", tidy(heads.now.others)},
                {"remainder", tidy(heads.now.remainder())},
                {"pairs", Json::array()}});
    for (const VirtualHead& pair : heads.now.pairs)
      out["pairs"].push_back(
          {{"from", pair.first.name()}, {"to", pair.second.name()}, {"value", tidy(pair.value)}});
    return out;
  }

  std::string to_terminal(const Compared<VirtualHeads>& heads, Session& session) const {
    return to_ranked_tables(to_json(heads, session), {"pairs"}, top);
  }
};

}  // namespace residua
