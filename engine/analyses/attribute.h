#pragma once

#include "engine/analyses/request/feature_options.h"
#include "engine/analyses/request/task_options.h"
#include "engine/paths/feature_terms.h"

namespace residua {

struct AttributeAnalysis {
  static constexpr About about{
      "attribute",
      "Direct logit attribution by head, MLP and source token, on a text or over a task",
      kReadsTraceOrTask};

  enum class Figure { Parts, Map, Sources, Effect };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>({{Parts, "parts"},
                                          {Map, "map"},
                                          {Sources, "sources", "Source tokens"},
                                          {Effect, "effect", "Logit effect"}});
  }

  AnswerOptions target;
  std::optional<HeadId> head;
  Index top = 10;
  std::optional<Figure> figure;
  bool by_feature = false;

  void parameters(Parameters& p) {
    target.parameters(p);
    p("head", head, "Also this head's sources and logit effects").presentation();
    list_top(p, top).presentation();
    list_figure(p, figure);
    list_by_feature(p, by_feature);
  }

  Figure chosen_figure() const { return figure.value_or(head ? Figure::Sources : Figure::Parts); }

  void resolve(Session& session) {
    figure = chosen_figure();
    refuse_if((figure == Figure::Sources || figure == Figure::Effect) && !head,
              "this figure needs --head");
    refuse_if(head && session.inputs.task.is_given(),
              "--head goes with one text. Over a task, task-attention shows where a head looks");
    refuse_if(by_feature && (figure != Figure::Parts || head || session.inputs.task.is_given()),
              "--by-feature goes with one text, with no --head and no other figure");
    resolve_for_text_or_task(target, session);
  }

  LogitParts run(Session& session) const {
    if (!by_feature) return logit_parts(target, std::nullopt, session);
    const Dictionary& dictionary = *session.dictionary();
    const LogitContrast contrast(target.logit(session));
    session.run({.sites = sites_for_terms(dictionary, session.architecture()), .traced = true});
    LogitParts parts{session.compared(
        [&](const Trace& trace) { return attribute_features(trace, contrast, dictionary); })};
    if (parts.before) align_parts(parts.now, *parts.before);
    return parts;
  }

  TokenShares sources(Session& session) const {
    return head_sources(session.trace(), target.logit(session), *head);
  }

  Json to_json(const LogitParts& parts, Session& session) const {
    Json out = logit_parts_json(parts, target, session);
    if (!head) return out;
    const TokenShares shares = sources(session);
    const std::vector<TokenId>& ids = session.prompt().ids;
    out["sources"] = positions_json(session.vocabulary(), ids, shares.shares);
    out["sources_remainder"] = tidy(shares.remainder());
    out["logit_effects"] =
        positions_json(session.vocabulary(), ids, logit_effects(session.trace(), *head));
    return out;
  }

  std::string to_terminal(const LogitParts& parts, Session& session) const {
    return logit_parts_text(to_json(parts, session), parts, top, session);
  }
};

}  // namespace residua
