#pragma once

#include "engine/analyses/request/options.h"

namespace residua {

struct HeadsAnalysis {
  static constexpr About about{"heads",
                               "Score every head on repeated random tokens",
                               {.model = true, .interventions = true}};

  enum class Figure { Map, Loss };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>({{Figure::Map, "map"}, {Figure::Loss, "loss"}});
  }

  Index runs = HeadScoresRequest{}.runs;
  std::optional<Index> length;
  HeadScore score = HeadScore::Induction;
  Figure figure = Figure::Map;

  void parameters(Parameters& p) {
    p("runs", runs, "Sequences to average over").range(1, 1'000'000);
    p("length", length, "Tokens in each of the two copies (default: 50)").range(2, 1'000'000);
    p("score", score, "What to sort and colour by").presentation();
    list_figure(p, figure);
  }

  ScoresPtr run(Session& session) const { return session.changed_scores(runs, length.value_or(0)); }

  Provenance provenance(const ScoresPtr& scores, Session&) const { return scores->provenance; }

  static Json rows(const HeadScores& scores, const std::vector<HeadId>& heads) {
    Json list = Json::array();
    for (const HeadId id : heads) {
      Json& row = list.emplace_back(Json{{"head", id.name()}});
      for (const HeadScore each : kHeadScores) row[key_of(each)] = tidy(scores.of(each, id));
    }
    return list;
  }

  Json to_json(const ScoresPtr& scores, Session& session) const {
    std::vector<float> medians;
    std::vector<float> errors;
    for (Index i = 0; i < scores->run_losses.cols(); ++i) {
      medians.push_back(quantile(scores->run_losses.column(i), 0.5));
      errors.push_back(scores->run_losses.mean(i).error);
    }
    return {{"heads", rows(*scores, all_heads(session.architecture()))},
            {"runs", scores->runs},
            {"length", scores->length},
            {"sequences", scores->sequences},
            {"losses", tidy(scores->losses)},
            {"loss_standard_errors", tidy(errors)},
            {"median_losses", tidy(medians)}};
  }

  std::string to_terminal(const ScoresPtr& scores, Session&) const {
    std::vector<std::string> columns = keys_of<HeadScore>();
    columns.insert(columns.begin(), "head");
    return to_text(
        table_of("", with_labelled_parts(rows(*scores, scores->ranked(score))), columns));
  }
};

}  // namespace residua
