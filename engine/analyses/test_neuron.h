#pragma once

#include <fmt/format.h>

#include "engine/analyses/request/unit_options.h"
#include "engine/units/hypothesis.h"

namespace residua {

struct TestNeuronAnalysis {
  static constexpr About about{
      "test-neuron", "A neuron's precision and recall for a regular expression", kReadsFiles};

  enum class Figure { Levels, Misses };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>({{Figure::Levels, "levels"}, {Figure::Misses, "misses"}});
  }

  /// A test, and the same in any other readings of the unit, as after SoLU's LayerNorm.
  struct Tests {
    HypothesisTest own;
    std::map<std::string, HypothesisTest> other_readings;  ///< By space.
  };

  std::string index;
  UnitOptions unit;
  std::string regex;
  Index matches = HypothesisRequest{}.matches;
  Index windows = 0;
  std::string model;
  bool no_model = false;
  Figure figure = Figure::Levels;

  void parameters(Parameters& p) {
    list_index(p, index);
    unit.parameters(p);
    p("regex", regex, "What it should fire on").shown_as("PATTERN").required();
    p("matches", matches, "To run the model on, for the recall").range(1, 1'000'000);
    p("windows", windows, "To run it on, for the precision; 0 chooses by the model's size");
    list_model_of_index(p, model);
    p("no-model", no_model, "Estimate only the precision, from the index's few samples");
    list_figure(p, figure);
  }

  bool measures_recall() const { return !no_model && !traits_of(unit.space).is_length; }

  Tests run(Session& session) const {
    const NeuronIndex& from = session.index(index);
    HypothesisRequest request{.regex = regex, .matches = matches, .windows = windows};
    request.unit = unit.in(from);
    const FoldedModel* weights = no_model ? nullptr : &model_of(from, model, unit.space, session);
    if (!no_model && !measures_recall())
      session.note("Recall is not measured for " + traits_of(unit.space).noun + "s.");
    Tests tests{test_hypothesis(from, weights, request, session.task)};
    if (tests.own.text_kept < 0.9) {
      session.note(fmt::format(
          "The windows are drawn from the {:.0f}% of the corpus that the index keeps, which may "
          "differ from the rest. The intervals do not allow for that.",
          100 * tests.own.text_kept));
    }
    if (request.unit != base_of(request.unit)) return tests;
    for (const std::string& space : from.info().other_readings_of(unit.space)) {
      request.unit.space = space;
      if (from.report(request.unit).max > 0)
        tests.other_readings[space] = test_hypothesis(from, weights, request, session.task);
    }
    return tests;
  }

  Provenance provenance(const Tests&, Session& session) const {
    return session.index(index).info().provenance;
  }

  Json levels_json(const Tests& tests) const {
    Json out{{"matches", measures_recall() ? Json(tests.own.matches) : Json()},
             {"windows", tests.own.windows}};
    const auto add = [&](const std::string& key, const HypothesisTest& test) {
      for (const HypothesisLevel& level : test.levels) {
        const Estimate recall = test.recall(level);
        out[key].push_back({{"low", level.low},
                            {"high", level.high},
                            {"tokens", level.tokens},
                            {"firings", level.firings},
                            {"fitting", level.fitting},
                            {"precision", tidy(level.precision.value)},
                            {"precision_low", tidy(level.precision.low)},
                            {"precision_high", tidy(level.precision.high)},
                            {"recall", tidy(recall.value)},
                            {"recall_low", tidy(recall.low)},
                            {"recall_high", tidy(recall.high)}});
      }
    };
    add("levels", tests.own);
    for (const auto& [space, test] : tests.other_readings) add("levels_" + space, test);
    return out;
  }

  Json to_json(const Tests& tests, Session& session) const {
    Json out = levels_json(tests);
    out["unexplained"] = snippets_json(session.index(index), tests.own.unexplained);
    out["missed"] = snippets_json(session.index(index), tests.own.missed);
    return out;
  }

  std::string to_terminal(const Tests& tests, Session& session) const {
    const NeuronIndex& from = session.index(index);
    return to_tables(levels_json(tests)) +
           snippet_lines(from, "It fires, and there is no match", tests.own.unexplained) +
           snippet_lines(from, "There is a match, and it stays weak", tests.own.missed);
  }
};

}  // namespace residua
