#include "app/weight_command.h"

#include <nlohmann/json.hpp>

#include "app/json_table.h"
#include "engine/core/strings.h"

namespace residua::app {

Option WeightOptions::head_option() { return {"--head", "L.H", "The head", &heads}; }

Option WeightOptions::embedding_option() {
  return {
      "--embedding", "", "What stands for a token", &embedding, {"auto", "raw", "normed", "mlp0"}};
}

Option WeightOptions::distance_option() {
  return {"--distance", "N", "From key to query, if positions are rotary (default: 0)", &distance};
}

Option WeightOptions::top_option() { return {"--top", "K", "How many to list", &top, {}, 1, 1000}; }

Option WeightOptions::by_id_option() {
  return {"--by-id", "", "The token is given as its id", &by_id};
}

Option WeightOptions::figure_option(std::vector<std::string> choices) {
  return {"--figure", "", "What -o draws", &figure, std::move(choices)};
}

std::vector<Option> WeightOptions::circuit_options() {
  return {{"--head", "L.H", "The head; repeat it to sum several heads' OV", &heads},
          embedding_option(),
          distance_option(),
          {"--keys-through", "L.H", "Read the keys through this earlier head", &keys_through},
          {"--values-through", "L.H", "Read the values through this earlier head: a virtual head",
           &values_through},
          top_option()};
}

std::vector<Option> WeightOptions::trigram_options() {
  return circuit_options() + std::vector<Option>{{"--baseline",
                                                  "",
                                                  "What is taken from QK scores (default: start)",
                                                  &baseline,
                                                  {"start", "mean", "none"}}};
}

std::vector<Option> WeightOptions::corpus_options() {
  return {{"--corpus", "PATH", "A file or folder of text, JSON Lines, CSV or TSV; may be repeated",
           &corpus},
          {"--column", "NAME", "The corpus's text column (default: found)", &column},
          {"--corpus-tokens",
           "N",
           "Read this much of it (default: 20,000,000)",
           &corpus_tokens,
           {},
           1,
           1'000'000'000}};
}

std::vector<Option> operator+(std::vector<Option> options, const std::vector<Option>& more) {
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

TokenCorpus read_named_corpus(Context& context, const Vocabulary& vocabulary,
                              const WeightOptions& options) {
  const CorpusRequest request{options.corpus, options.column,
                              options.corpus_tokens.value_or(CorpusRequest{}.max_tokens)};
  TokenCorpus corpus = tokenize_corpus(vocabulary, request, context.task());
  for (const std::string& note : corpus.report.notes) context.note(note);
  context.note("The corpus has " + corpus.summary() + ".");
  return corpus;
}

WeightRun::WeightRun(Context& context, const WeightOptions& options)
    : source{.opened_as = context.arguments().open, .seed = context.arguments().seed},
      context_(context),
      options_(options) {
  const Checkpoint checkpoint = context.open();
  for (const std::string& name : options.heads) parse_head(name, checkpoint.architecture());
  if (options.distance > 0 && checkpoint.architecture().positions != Positions::Rotary) {
    context.note("This model's positions are not rotary, so --distance changes nothing.");
  }
  if (!options.corpus.empty())
    source.corpus = std::make_shared<const TokenCorpus>(
        read_named_corpus(context, checkpoint.vocabulary, options));
  source.model = std::make_shared<const FoldedModel>(context.load(checkpoint),
                                                     !context.arguments().raw_weights);
}

std::optional<HeadId> WeightRun::head_named(const std::string& name) const {
  return name.empty() ? std::nullopt : std::optional(parse_head(name, model().architecture()));
}

std::optional<HeadId> WeightRun::head() const {
  if (options_.heads.size() > 1) throw UsageError("this command takes one --head");
  return head_named(options_.heads.empty() ? "" : options_.heads[0]);
}

TrigramRequest WeightRun::trigram_request() const {
  if (options_.heads.empty()) throw UsageError("this command needs --head");
  TrigramRequest request{
      {*head_named(options_.heads[0]), choice(kEmbeddings, options_.embedding, Embedding::Auto),
       options_.distance.value_or(0), head_named(options_.keys_through),
       head_named(options_.values_through)},
      choice(kQkBaselines, options_.baseline, QkBaseline::Start)};
  for (std::size_t i = 1; i < options_.heads.size(); ++i)
    request.circuit.summed.push_back(*head_named(options_.heads[i]));
  request.top = options_.top.value_or(request.top);
  return request;
}

TokenId WeightRun::token(const std::string& text) const {
  return single_token(model().model().vocabulary, text, options_.by_id);
}

Json WeightRun::to_json(TokenId id) const {
  return {{"id", id}, {"text", escape_invalid_utf8(model().model().vocabulary.text_of(id))}};
}

Json WeightRun::to_json(const std::vector<TokenValue>& tokens) const {
  Json list = Json::array();
  for (const auto [id, value] : tokens) list.emplace_back(to_json(id))["value"] = tidy(value);
  return list;
}

void WeightRun::report(const Json& result, const std::function<ui::FigurePtr()>& figure) const {
  if (context_.writes()) context_.write_figure(figure());
  context_.print(model().provenance(), [&] { return result; }, [&] { return to_tables(result); });
}

}  // namespace residua::app
