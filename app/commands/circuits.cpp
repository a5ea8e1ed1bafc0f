// The commands that read one head's matrices as tokens and positions.

#include <nlohmann/json.hpp>

#include "app/weight_command.h"
#include "ui/figures/circuit_figures.h"

namespace residua::app {
namespace {

struct CircuitsOptions : WeightOptions {
  std::array<std::string, 3> tokens;  // by Side
  std::optional<Index> directions;

  Option circuit_option() {
    return {"--circuit", "", "The matrix (default: ov)", &circuit, {"qk", "ov"}};
  }
};

Json rows_of(const std::vector<float>& values, Index cols) {
  Json rows = Json::array();
  for (Index first = 0; first < std::ssize(values); first += cols)
    rows.push_back(tidy(std::span(values).subspan(first, cols)));
  return rows;
}

Json settings_of(const WeightRun& run, const TrigramRequest& request) {
  return {{"embedding",
           key_of(run.model().resolve(request.circuit.embedding, request.circuit.head.layer))},
          {"baseline", key_of(baseline_in_effect(run.model(), request))}};
}

void run_skip_trigrams(Context& context, const CircuitsOptions& o) {
  if (std::ranges::count(o.tokens, "") != 2)
    throw UsageError("give one of --source, --destination and --out");
  const auto* given = std::ranges::find_if_not(o.tokens, &std::string::empty);
  const auto side = static_cast<Side>(given - o.tokens.begin());
  if ((o.figure == "bugs" || !o.corpus.empty()) && side != Side::Source)
    throw UsageError("--figure bugs and --corpus need --source");
  const WeightRun run(context, o);
  const TrigramRequest request = run.trigram_request();
  const TokenId token = run.token(*given);
  const SkipTrigrams table = skip_trigrams(run.model(), request, side, token, run.task());
  Json result = settings_of(run, request);
  if (side != Side::Source) result["sources"] = run.to_json(table.sources);
  result.update(
      {{"destinations", run.to_json(table.destinations)}, {"outs", run.to_json(table.outs)}});
  if (run.source.corpus) {
    const std::vector<Index> counts =
        count_trigrams(*run.source.corpus, token, table, run.model().architecture().n_ctx);
    for (auto row = counts.begin(); row != counts.end(); row += std::ssize(table.outs))
      result["counts"].push_back(std::vector(row, row + std::ssize(table.outs)));
  }
  run.report(result, [&] {
    return o.figure == "bugs" ? ui::bug_grid(run.source, request, token, table)
                              : ui::trigram_lists(run.source, request, side, token, table);
  });
}

void run_largest_entries(Context& context, const CircuitsOptions& o) {
  const WeightRun run(context, o);
  const TrigramRequest request = run.trigram_request();
  const LargestEntries entries =
      largest_entries(run.model(), request, run.source.corpus.get(), run.task());
  const auto list = [&](const std::vector<Entry>& found, const char* row, const char* col) {
    Json all = Json::array();
    for (const Entry& entry : found) {
      all.push_back({{row, run.to_json(static_cast<TokenId>(entry.row))},
                     {col, run.to_json(static_cast<TokenId>(entry.col))},
                     {"value", tidy(entry.value)}});
    }
    return all;
  };
  Json result = settings_of(run, request);
  result.update({{"qk", list(entries.qk, "destination", "source")},
                 {"ov", list(entries.ov, "source", "out")}});
  run.report(result, [&] { return ui::largest_entry_lists(run.source, request, entries); });
}

void run_token_table(Context& context, const CircuitsOptions& o) {
  const WeightRun run(context, o);
  const TrigramRequest request = run.trigram_request();
  PromptRequest text = context.prompt_request(0);
  text.start_token = false;
  const std::vector<TokenId> tokens = distinct(run.model().model().vocabulary.encode(text).ids);
  const std::vector<float> values =
      token_table(run.model(), request, o.circuit != "qk", tokens, run.task());
  Json result = settings_of(run, request);
  for (const TokenId id : tokens) result["tokens"].push_back(run.to_json(id));
  result["table"] = rows_of(values, std::ssize(tokens));
  run.report(result, [&] {
    return ui::token_heatmap(run.source, request, o.circuit != "qk", tokens, values);
  });
}

void run_bigrams(Context& context, const CircuitsOptions& o) {
  if (o.tokens[0].empty()) throw UsageError("bigrams needs --token");
  if (o.figure == "corpus" && o.corpus.empty()) throw UsageError("--figure corpus needs --corpus");
  const WeightRun run(context, o);
  const TokenId token = run.token(o.tokens[0]);
  const Embedding embedding = choice(kEmbeddings, o.embedding, Embedding::Auto);
  const Bigrams table = bigrams(run.model(), token, embedding, o.top.value_or(10),
                                run.source.corpus.get(), run.task());
  Json result{{"raised", run.to_json(table.raised)}, {"lowered", run.to_json(table.lowered)}};
  if (run.source.corpus)
    result.update({{"correlation", table.correlation}, {"observed", Json::array()}});
  for (const ObservedBigram& pair : table.observed) {
    result["observed"]
        .emplace_back(run.to_json(pair.next))
        .update({{"count", pair.count},
                 {"log_prob", tidy(pair.log_prob)},
                 {"value", tidy(pair.logit)}});
  }
  run.report(result, [&] {
    return (o.figure == "corpus" ? ui::bigram_comparison : ui::bigram_lists)(run.source, token,
                                                                             embedding, table);
  });
}

void run_positions(Context& context, const CircuitsOptions& o) {
  if (o.heads.empty()) throw UsageError("positions needs --head");
  const WeightRun run(context, o);
  const PositionalPreference preference =
      positional_preference(run.model(), *run.head(), run.source.seed, run.task());
  Json offsets = Json::array();
  for (const float mean : preference.by_offset)
    offsets.push_back({{"offset", offsets.size()}, {"score", tidy(mean)}});
  run.report({{"from_weights", preference.from_weights}, {"offsets", offsets}}, [&] {
    return (o.figure == "matrix" ? ui::position_heatmap : ui::offset_plot)(run.source, *run.head(),
                                                                           preference);
  });
}

void run_singular(Context& context, const CircuitsOptions& o) {
  const WeightRun run(context, o);
  const HeadCircuit circuit = run.trigram_request().circuit;
  const bool of_ov = o.circuit != "qk";
  const auto directions = singular_directions(run.model(), circuit, of_ov, o.directions.value_or(4),
                                              o.top.value_or(6), run.task());
  Json list = Json::array();
  for (const SingularDirection& each : directions) {
    for (const int end : {0, 1}) {
      list.push_back({{"end", end == 0 ? "+" : "-"},
                      {"value", tidy(static_cast<float>(each.value))},
                      {of_ov ? "sources" : "destinations", run.to_json(each.left[end])},
                      {of_ov ? "outs" : "sources", run.to_json(each.right[end])}});
    }
  }
  run.report({{"directions", list}},
             [&] { return ui::singular_lists(run.source, circuit, of_ov, directions); });
}

}  // namespace

std::vector<Command> circuit_commands() {
  using List = std::vector<Option>;
  const auto trigram_list = [](CircuitsOptions& o) {
    return List{{"--source", "TOKEN", "The token attended to", &o.tokens[0]},
                {"--destination", "TOKEN", "The token that attends", &o.tokens[1]},
                {"--out", "TOKEN", "The token predicted", &o.tokens[2]},
                o.by_id_option(),
                o.figure_option({"table", "bugs"})} +
           o.trigram_options() + o.corpus_options();
  };
  const auto bigram_list = [](CircuitsOptions& o) {
    return List{{"--token", "TOKEN", "The first token", &o.tokens[0]},
                o.by_id_option(),
                o.embedding_option(),
                o.top_option(),
                o.figure_option({"table", "corpus"})} +
           o.corpus_options();
  };
  const auto singular_list = [](CircuitsOptions& o) {
    return o.circuit_options() +
           List{o.circuit_option(),
                {"--directions", "N", "How many (default: 4)", &o.directions, {}, 1, 256}};
  };
  Command table = weight_command<CircuitsOptions>(
      "token-table", "A head's full QK or OV circuit among a text's tokens",
      [](CircuitsOptions& o) { return o.trigram_options() + List{o.circuit_option()}; },
      run_token_table);
  table.reads_text = true;
  return {
      weight_command<CircuitsOptions>(
          "skip-trigrams", "What attends to a token through a head, and what it then raises",
          trigram_list, run_skip_trigrams),
      weight_command<CircuitsOptions>(
          "largest-entries", "The largest entries of a head's full circuits",
          [](CircuitsOptions& o) { return o.trigram_options() + o.corpus_options(); },
          run_largest_entries),
      table,
      weight_command<CircuitsOptions>("bigrams", "What a token predicts on the direct path",
                                      bigram_list, run_bigrams),
      weight_command<CircuitsOptions>(
          "positions", "A head's preference among positions",
          [](CircuitsOptions& o) {
            return List{o.head_option(), o.figure_option({"offsets", "matrix"})};
          },
          run_positions),
      weight_command<CircuitsOptions>("singular", "A head's singular directions, read as tokens",
                                      singular_list, run_singular)};
}

}  // namespace residua::app
