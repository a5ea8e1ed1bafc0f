#pragma once

#include "engine/analyses/request/options.h"
#include "engine/core/strings.h"
#include "engine/train/evaluation.h"

namespace residua {

struct EvalAnalysis {
  static constexpr About about{"eval",
                               "Score models on tasks: choices, last words and exact answers"};

  enum class Figure { Tasks, Sizes };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>(
        {{Figure::Tasks, "tasks", "By task"}, {Figure::Sizes, "sizes", "By model size"}});
  }

  std::vector<std::string> files;
  std::optional<Index> limit;
  std::vector<std::string> others;
  bool normalized = false;
  train::TaskOptions options;
  Figure figure = Figure::Tasks;

  void parameters(Parameters& p) {
    p("file", files, "Tasks in JSON Lines, Parquet or CSV, or folders of them")
        .argument("FILE")
        .input();
    p("limit", limit, "Only the first rows of each").range(1, 1'000'000'000);
    p("with", others, "Another model; may be repeated").shown_as("MODEL").input(InputKind::Model);
    p("cue", options.cue,
      "What follows each query, with \\n for a new line (default: \\nAnswer:, or nothing after "
      "unfinished sentences)");
    p("wording", options.wording,
      "For the layout that ARC and OpenBookQA share (default: guessed)");
    p("normalized", normalized, "Chart choices by log-probability for each character")
        .presentation();
    list_figure(p, figure);
  }

  train::EvaluationGrid run(Session& session) const {
    train::EvaluationGrid grid{others, files, limit.value_or(0)};
    grid.options = options;
    if (options.cue) grid.options.cue = replace_all(*options.cue, "\\n", "\n");
    grid.models.insert(grid.models.begin(), session.inputs.open.model);
    bool is_first = true;
    const auto load = [&](const std::string& name) {
      return session.other_model(std::exchange(is_first, false) ? session.inputs.open
                                                                : OpenRequest{name});
    };
    const auto report = [&](const train::EvaluationGrid& so_far) {
      if (so_far.results.size() == 1) std::ranges::for_each(so_far.notes, session.note);
      if (const Index cut = so_far.results.back().cut; cut > 0)
        session.note("To fit the context, " + counted(cut, "question") +
                     " lost their first tokens.");
      session.show_so_far(so_far);
    };
    return evaluate_all(grid, session.start_token(), load, report, session.task);
  }

  Provenance provenance(const train::EvaluationGrid& grid, Session&) const {
    return grid.results.at(0).provenance;
  }

  Json to_json(const train::EvaluationGrid& grid, Session&) const {
    Json out;
    for (std::size_t i = 0; i < grid.results.size(); ++i) {
      const train::Evaluation& result = grid.results[i];
      const Json row{{"n", std::llround(result.accuracy.n)},
                     {"accuracy", result.accuracy.value},
                     {"low", result.accuracy.low},
                     {"high", result.accuracy.high},
                     {"accuracy_normalized", result.normalized.value},
                     {"perplexity", result.perplexity},
                     {"chance", result.chance},
                     {"size", result.model_size}};
      if (i == 0) out = row;
      out["results"].emplace_back(row).update({{"model", grid.models[i / grid.files.size()]},
                                               {"file", grid.files[i % grid.files.size()]}});
    }
    return out;
  }

  std::string to_terminal(const train::EvaluationGrid& grid, Session& session) const {
    return to_text(table_of("", to_json(grid, session)["results"]));
  }
};

}  // namespace residua
