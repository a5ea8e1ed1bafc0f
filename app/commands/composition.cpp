#include <nlohmann/json.hpp>

#include "app/weight_command.h"
#include "ui/figures/composition_figures.h"

namespace residua::app {
namespace {

struct CompositionOptions : WeightOptions {
  std::string kind;
  std::string score;
  bool raw = false;
};

Json scores_of(const Composition& map, const CompositionOptions& o, std::optional<HeadId> head) {
  std::vector<Entry> pairs;
  for (Index from = 0; from < map.size(); ++from) {
    for (Index to = (map.head_at(from).layer + 1) * map.n_heads; to < map.size(); ++to) {
      if (!head || map.head_at(from) == head || map.head_at(to) == head)
        pairs.push_back({from, to, map.raw[from * map.size() + to]});
    }
  }
  Json scores = Json::array();
  for (const Entry& pair : o.top ? largest(pairs, *o.top) : pairs) {
    scores.push_back({{"from", map.head_at(pair.row).name()},
                      {"to", map.head_at(pair.col).name()},
                      {"raw", tidy(pair.value)},
                      {"score", tidy(pair.value - map.baseline)}});
  }
  return scores;
}

void run_composition(Context& context, const CompositionOptions& o) {
  if (o.figure == "partners" && o.heads.empty()) throw UsageError("--figure partners needs --head");
  const WeightRun run(context, o);
  const std::optional<HeadId> head = run.head();
  const auto compose = [&](CompositionKind kind) {
    return composition(run.model(), kind, run.source.seed, run.task());
  };
  const Composition map = compose(choice(kCompositionKinds, o.kind, CompositionKind::K));
  run.report({{"kind", key_of(map.kind)},
              {"baseline", tidy(map.baseline)},
              {"scores", scores_of(map, o, head)}},
             [&] {
               if (o.figure == "partners")
                 return ui::partner_lists(run.source, map, *head, o.top.value_or(10), o.raw);
               if (o.figure != "wiring") return ui::composition_map(run.source, map, o.raw);
               const HeadScoresRequest request{.seed = run.source.seed,
                                               .start_token = !context.arguments().no_bos};
               const std::array maps{compose(CompositionKind::Q), compose(CompositionKind::K),
                                     compose(CompositionKind::V)};
               return ui::wiring_diagram(run.source, maps, head, o.top.value_or(head ? 3 : 20),
                                         std::make_shared<const HeadScores>(
                                             score_heads(run.model().model(), request, run.task())),
                                         choice(kHeadScores, o.score, HeadScore::Induction));
             });
}

}  // namespace

Command composition_command() {
  const auto list = [](CompositionOptions& o) -> std::vector<Option> {
    return {{"--kind", "", "The later head's input (default: k)", &o.kind, {"q", "k", "v"}},
            {"--head", "L.H", "Only this head's pairs", &o.heads},
            {"--top", "K", "Only the strongest pairs, in order", &o.top, {}, 1},
            {"--no-baseline", "", "Draw the raw scores", &o.raw},
            {"--score",
             "",
             "What colours the wiring diagram",
             &o.score,
             {"induction", "previous_token", "duplicate_token", "first_token", "entropy"}},
            o.figure_option({"map", "partners", "wiring"})};
  };
  return weight_command<CompositionOptions>(
      "composition", "How much each head reads from each earlier one", list, run_composition);
}

}  // namespace residua::app
