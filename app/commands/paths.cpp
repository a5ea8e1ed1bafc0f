// The commands that break one run of a prompt into its paths.

#include <nlohmann/json.hpp>

#include "app/json_table.h"
#include "app/weight_command.h"
#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "ui/figures/logit_figures.h"
#include "ui/figures/score_figures.h"

namespace residua::app {
namespace {

struct PathsOptions : WeightOptions {
  std::string answer;
  std::string versus;
  std::optional<Index> position;
  std::optional<Index> key;
  std::optional<Index> against;
  bool no_baseline = false;
  std::string from;
  std::string to;

  std::vector<Option> answer_options() {
    return {{"--answer", "TOKEN",
             "With its leading space (default: the next token, or the likeliest)", &answer},
            {"--versus", "TOKEN", "To set it against (default: the mean logit)", &versus},
            {"--position", "N", "Whose prediction (default: the last)", &position},
            by_id_option()};
  }
};

// A traced run, with the options checked before the weights are read.
class PathRun {
 public:
  PathRun(Context& context, const PathsOptions& o) : context_(context) {
    const Checkpoint checkpoint = context.open();
    const Vocabulary& vocabulary = checkpoint.vocabulary;
    if (o.heads.size() > 1) throw UsageError("this command takes one --head");
    if (!o.heads.empty()) head = parse_head(o.heads[0], checkpoint.architecture());
    if (!o.from.empty())
      edge = Intervention::parse("cut:" + o.from + ":" + o.to, checkpoint.architecture()).edge;
    const auto token = [&](const std::string& text) {
      return text.empty() ? std::nullopt : std::optional(single_token(vocabulary, text, o.by_id));
    };
    const auto [first, second] = std::pair(token(o.answer), token(o.versus));
    request = {.prompt = context.encode(vocabulary, checkpoint.architecture().n_ctx),
               .traced = true};
    const Index position = Context::position_in(request.prompt, o.position);
    request.losses = !o.from.empty();
    request.top_k = first ? 0 : 1;
    const ui::RunPtr run = context.run(checkpoint, request);
    from = {std::make_shared<const FoldedModel>(run->model, !context.arguments().raw_weights),
            std::make_shared<ui::TokenFlow>(run)};
    answer = from.answer_at(position, first, second);
  }

  Json token_json(TokenId id) const {
    return {{"id", id}, {"text", escape_invalid_utf8(from.run().model->vocabulary.text_of(id))}};
  }

  Json by_token(const std::vector<float>& values) const {
    Json list = Json::array();
    for (Index i = 0; i < std::ssize(values); ++i) {
      Json& entry = list.emplace_back(token_json(from.run().prompt.ids[i]));
      entry.update({{"position", i}, {"value", tidy(values[i])}});
    }
    return list;
  }

  Json answer_json() const {
    return {{"position", answer.position},
            {"answer", token_json(answer.token)},
            {"versus", answer.versus ? token_json(*answer.versus) : Json()}};
  }

  /// For a terminal, each list in `ranked` is cut to its `top` largest.
  void report(const Json& result, const std::function<ui::FigurePtr()>& figure,
              const std::vector<const char*>& ranked = {}, Index top = 0) const {
    if (context_.writes()) context_.write_figure(figure());
    context_.print(
        from.run().provenance, [&] { return result; },
        [&] {
          Json shown = result;
          for (const char* key : ranked) {
            auto& list = shown[key].get_ref<Json::array_t&>();
            std::ranges::stable_sort(list, std::greater(), [](const Json& entry) {
              return std::abs(entry.value("value", 0.0));
            });
            list.resize(std::min(top, std::ssize(list)));
          }
          return to_tables(shown);
        });
  }

  PromptRunRequest request;
  ui::PathSource from;
  Answer answer;
  std::optional<HeadId> head;
  Edge edge;

 private:
  Context& context_;
};

Json parts_json(const Breakdown& now, const Breakdown* before) {
  Json list = Json::array();
  for (const Part& part : now.parts) {
    Json& entry =
        list.emplace_back(Json{{"name", part.component.name()}, {"value", tidy(part.value)}});
    if (before != nullptr) entry["before"] = tidy(before->of(part.component));
  }
  return list;
}

void explain_logit(Context& context, const PathsOptions& o) {
  if ((o.figure == "sources" || o.figure == "effect") && o.heads.empty())
    throw UsageError("this figure needs --head");
  const PathRun run(context, o);
  const auto parts =
      run.from.compared([&](const Trace& trace) { return attribute(trace, run.answer); });
  Json result = run.answer_json();
  result.update({{"total", tidy(parts.now.total)},
                 {"remainder", tidy(parts.now.remainder())},
                 {"components", parts_json(parts.now, parts.before ? &*parts.before : nullptr)}});
  if (parts.before) result["total_before"] = tidy(parts.before->total);
  TokenShares sources;
  std::vector<float> effects;
  if (run.head) {
    sources = head_sources(run.from.trace(), run.answer, *run.head);
    effects = logit_effects(run.from.trace(), *run.head);
    result.update({{"sources", run.by_token(sources.shares)},
                   {"sources_remainder", tidy(sources.remainder())},
                   {"logit_effects", run.by_token(effects)}});
  }
  const Index top = o.top.value_or(ui::kListedParts);
  run.report(
      result,
      [&] {
        if (o.figure == "map") return ui::attribution_map(run.from, run.answer, parts.now);
        if (o.figure == "effect") return ui::logit_effect_text(run.from, *run.head, effects);
        if (o.figure != "parts" && run.head)
          return ui::source_text(run.from, run.answer, *run.head, sources);
        return ui::attribution_lists(run.from, run.answer, parts, top);
      },
      {"components"}, top);
}

void look_through_lens(Context& context, const PathsOptions& o) {
  const PathRun run(context, o);
  const LogitLens lens = logit_lens(run.from.trace(), run.answer, context.task());
  Json result = run.answer_json();
  for (Index cell = 0; cell < std::ssize(lens.top); ++cell) {
    Json& entry = result["cells"].emplace_back(run.token_json(lens.top[cell].id));
    entry.update({{"layers", cell / lens.span.count},
                  {"position", lens.span.first + cell % lens.span.count},
                  {"log_prob", tidy(lens.top[cell].log_prob)},
                  {"answer_log_prob", tidy(lens.answer_log_probs[cell])}});
    if (run.answer.versus) entry["difference"] = tidy(lens.differences[cell]);
  }
  run.report(result,
             [&] { return ui::lens_heatmap(run.from, run.answer, lens, o.figure == "answer"); });
}

void rank_virtual_heads(Context& context, const PathsOptions& o) {
  const PathRun run(context, o);
  const auto heads = run.from.compared(
      [&](const Trace& trace) { return virtual_heads(trace, run.answer, context.task()); });
  Json result = run.answer_json();
  result.update({{"total", tidy(heads.now.total)},
                 {"others", tidy(heads.now.others)},
                 {"remainder", tidy(heads.now.remainder())},
                 {"pairs", Json::array()}});
  for (const VirtualHead& pair : heads.now.pairs)
    result["pairs"].push_back(
        {{"from", pair.first.name()}, {"to", pair.second.name()}, {"value", tidy(pair.value)}});
  const Index top = o.top.value_or(ui::kListedParts);
  run.report(
      result, [&] { return ui::virtual_head_list(run.from, run.answer, heads, top); }, {"pairs"},
      top);
}

void explain_score(Context& context, const PathsOptions& o) {
  if (o.heads.empty()) throw UsageError("this command needs --head");
  if (o.against && o.no_baseline) throw UsageError("choose one of --against and --no-baseline");
  const PathRun run(context, o);
  const Trace trace = run.from.trace();
  const Index query = run.answer.position;
  const ScoreRequest request{*run.head, query,
                             o.key ? *o.key : strongest_key(trace, *run.head, query),
                             o.against       ? ScoreBaseline::Key
                             : o.no_baseline ? ScoreBaseline::None
                                             : ScoreBaseline::Mean,
                             o.against.value_or(0)};
  const auto score =
      run.from.compared([&](const Trace& each) { return score_breakdown(each, request); });
  const ScoreBreakdown& now = score.now;
  Json result{
      {"head", request.head.name()},
      {"query", query},
      {"key", request.key},
      {"baseline", key_of(now.baseline)},
      {"attention", tidy(now.attention)},
      {"total", tidy(now.keys.total)},
      {"remainder", tidy(now.keys.remainder())},
      {"query_side", parts_json(now.queries, score.before ? &score.before->queries : nullptr)},
      {"key_side", parts_json(now.keys, score.before ? &score.before->keys : nullptr)}};
  const Index top = o.top.value_or(ui::kListedParts);
  for (const Entry& pair : now.largest_pairs(top)) {
    result["pairs"].push_back({{"query_side", now.queries.parts[pair.row].component.name()},
                               {"key_side", now.keys.parts[pair.col].component.name()},
                               {"value", tidy(pair.value)}});
  }
  const std::array sources{score_sources(trace, request, HeadInput::Q, context.task()),
                           score_sources(trace, request, HeadInput::K, context.task())};
  for (const std::string side : {"query", "key"}) {
    const TokenShares& own = sources[side == "key"];
    result.update({{side + "_sources", run.by_token(own.shares)},
                   {side + "_sources_biases", tidy(own.biases)},
                   {side + "_sources_remainder", tidy(own.remainder())}});
  }
  run.report(
      result,
      [&] {
        if (o.figure != "query" && o.figure != "key")
          return ui::score_lists(run.from, request, score, top);
        return ui::score_source_text(run.from, request,
                                     o.figure == "key" ? HeadInput::K : HeadInput::Q,
                                     sources[o.figure == "key"]);
      },
      {"query_side", "key_side", "query_sources", "key_sources"}, top);
}

void weigh_edge(Context& context, const PathsOptions& o) {
  if (o.from.empty() || o.to.empty()) throw UsageError("this command needs --from and --to");
  const PathRun run(context, o);
  const ui::RunPtr& now = run.from.flow->run();
  const std::vector<float> effects = edge_effects(run.from.trace(), run.edge);
  Interventions with_cut = now->interventions;
  with_cut.folded = run.from.weights->folded();
  with_cut.list.push_back({.kind = Intervention::Kind::Cut, .edge = run.edge});
  const PromptRun cut =
      intervene(now->before ? now->before : now, run.request, with_cut, context.task());
  run.report({{"effects", run.by_token(effects)},
              {"mean", tidy(mean_effect(effects))},
              {"loss", tidy(mean_loss(now->token_losses))},
              {"loss_when_cut", tidy(mean_loss(cut.token_losses))}},
             [&] { return ui::edge_text(run.from, run.edge, effects); });
}

Command path_command(const char* name, const char* summary,
                     const std::function<std::vector<Option>(PathsOptions&)>& list,
                     void (*execute)(Context&, const PathsOptions&)) {
  Command command = weight_command<PathsOptions>(name, summary, list, execute);
  command.reads_text = command.intervenes = true;
  return command;
}

}  // namespace

std::vector<Command> path_commands() {
  using List = std::vector<Option>;
  return {
      path_command(
          "attribute", "A logit, by head, MLP and source token",
          [](PathsOptions& o) {
            return o.answer_options() +
                   List{{"--head", "L.H", "Also this head's sources and logit effects", &o.heads},
                        o.top_option(),
                        o.figure_option({"parts", "map", "sources", "effect"})};
          },
          explain_logit),
      path_command(
          "logit-lens", "What the model would predict after each layer",
          [](PathsOptions& o) {
            return o.answer_options() + List{o.figure_option({"top", "answer"})};
          },
          look_through_lens),
      path_command(
          "score-paths", "An attention score, by query-side and key-side component",
          [](PathsOptions& o) {
            return List{
                o.head_option(),
                {"--query", "N", "The position that looks (default: the last)", &o.position},
                {"--key", "N",
                 "The position looked at (default: the strongest after the start token)", &o.key},
                {"--against", "N", "Subtract this key's score, not the mean key's", &o.against},
                {"--no-baseline", "", "Subtract nothing", &o.no_baseline},
                o.top_option(),
                o.figure_option({"parts", "query", "key"})};
          },
          explain_score),
      path_command(
          "virtual-heads", "Pairs of heads, by their part of a logit",
          [](PathsOptions& o) { return o.answer_options() + List{o.top_option()}; },
          rank_virtual_heads),
      path_command(
          "edge",
          "What one head gives a later head's Q, K or V on a text, and the cost of cutting it",
          [](PathsOptions& o) {
            return List{{"--from", "L.H", "The head that writes", &o.from},
                        {"--to", "L.H.q|k|v", "The input that reads", &o.to}};
          },
          weigh_edge)};
}

}  // namespace residua::app
