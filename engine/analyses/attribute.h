#pragma once

#include "engine/analyses/request/options.h"

namespace residua {

struct AttributeAnalysis {
  static constexpr About about{"attribute", "A logit, by head, MLP and source token", kReadsTrace};

  enum class Figure { Parts, Map, Sources, Effect };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>({{Parts, "parts"},
                                          {Map, "map"},
                                          {Sources, "sources", "Sources"},
                                          {Effect, "effect", "Logit effect"}});
  }

  AnswerOptions target;
  std::optional<HeadId> head;
  Index top = 10;
  std::optional<Figure> figure;

  void parameters(Parameters& p) {
    target.parameters(p);
    p("head", head, "Also this head's sources and logit effects").presentation();
    list_top(p, top).presentation();
    list_figure(p, figure);
  }

  Figure chosen_figure() const { return figure.value_or(head ? Figure::Sources : Figure::Parts); }

  void resolve(Session& session) {
    figure = chosen_figure();
    refuse_if((figure == Figure::Sources || figure == Figure::Effect) && !head,
              "this figure needs --head");
    target.resolve(session);
  }

  Compared<Breakdown> run(Session& session) const {
    return session.compared(
        [&](const Trace& trace) { return attribute(trace, target.logit(session)); });
  }

  TokenShares sources(Session& session) const {
    return head_sources(session.trace(), target.logit(session), *head);
  }

  Json to_json(const Compared<Breakdown>& parts, Session& session) const {
    Json out = target.to_json(session);
    out.update({{"total", tidy(parts.now.total)},
                {"remainder", tidy(parts.now.remainder())},
                {"components", parts_json(parts.now, parts.before ? &*parts.before : nullptr)}});
    if (parts.before) out["total_before"] = tidy(parts.before->total);
    if (!head) return out;
    const TokenShares shares = sources(session);
    const std::vector<TokenId>& ids = session.prompt().ids;
    out["sources"] = positions_json(session.vocabulary(), ids, shares.shares);
    out["sources_remainder"] = tidy(shares.remainder());
    out["logit_effects"] =
        positions_json(session.vocabulary(), ids, logit_effects(session.trace(), *head));
    return out;
  }

  std::string to_terminal(const Compared<Breakdown>& parts, Session& session) const {
    return to_ranked_tables(to_json(parts, session), {"components"}, top);
  }
};

}  // namespace residua
