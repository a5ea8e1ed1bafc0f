#pragma once

#include "engine/analyses/request/options.h"

namespace residua {

struct LogitLensAnalysis {
  static constexpr About about{"logit-lens", "What the model would predict after each layer",
                               kReadsTrace};

  enum class Figure { Top, Answer, Ranks };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>({{Figure::Top, "top", "Top token"},
                                          {Figure::Answer, "answer", "The answer"},
                                          {Figure::Ranks, "ranks", "Top five at one position"}});
  }

  AnswerOptions target;
  Figure figure = Figure::Top;

  void parameters(Parameters& p) {
    target.parameters(p);
    list_figure(p, figure);
  }

  void resolve(Session& session) { target.resolve(session); }

  LogitLens run(Session& session) const {
    return logit_lens(session.trace(), target.logit(session), session.task);
  }

  Json to_json(const LogitLens& lens, Session& session) const {
    Json out = target.to_json(session);
    for (Index cell = 0; cell < std::ssize(lens.top); ++cell) {
      Json& entry = out["cells"].emplace_back(token_json(session.vocabulary(), lens.top[cell].id));
      entry.update({{"layers", cell / lens.span.count},
                    {"position", lens.span.first + cell % lens.span.count},
                    {"log_prob", tidy(lens.top[cell].log_prob)},
                    {"answer_log_prob", tidy(lens.answer_log_probs[cell])}});
      if (!target.versus.empty()) entry["difference"] = tidy(lens.differences[cell]);
    }
    const Index ranks = std::ssize(lens.ranked) / lens.layers;
    for (Index i = 0; i < std::ssize(lens.ranked); ++i) {
      out["ranked"]
          .emplace_back(token_json(session.vocabulary(), lens.ranked[i].id))
          .update({{"layers", i / ranks},
                   {"rank", i % ranks + 1},
                   {"log_prob", tidy(lens.ranked[i].log_prob)}});
    }
    return out;
  }
};

}  // namespace residua
