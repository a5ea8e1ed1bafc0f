#pragma once

#include "app/context.h"
#include "ui/figures/weights_source.h"

namespace residua::app {

/// The options that the commands on a model's weights draw from.
struct WeightOptions {
  std::vector<std::string> heads;
  std::string embedding;
  std::string baseline;
  std::string keys_through;
  std::string values_through;
  std::optional<Index> distance;
  std::optional<Index> top;
  std::vector<std::string> corpus;
  std::string column;
  std::optional<Index> corpus_tokens;
  bool by_id = false;
  std::string circuit;
  std::string figure;

  Option head_option();
  Option embedding_option();
  Option distance_option();
  Option top_option();
  Option by_id_option();
  Option figure_option(std::vector<std::string> choices);
  std::vector<Option> circuit_options();
  std::vector<Option> trigram_options();
  std::vector<Option> corpus_options();
};

std::vector<Option> operator+(std::vector<Option> options, const std::vector<Option>& more);

/// The member of `all` whose key is `name`; `usual` if there is no name.
template <class List, class Value>
Value choice(const List& all, const std::string& name, Value usual) {
  for (const Value each : all) {
    if (name == key_of(each)) return each;
  }
  return usual;
}

/// An open model, with the options checked against it.
class WeightRun {
 public:
  WeightRun(Context& context, const WeightOptions& options);

  const FoldedModel& model() const { return *source.model; }
  const Task& task() const { return context_.task(); }
  std::optional<HeadId> head_named(const std::string& name) const;
  /// The one `--head`, if it was given.
  std::optional<HeadId> head() const;
  /// Needs a `--head`; any more are summed.
  TrigramRequest trigram_request() const;
  TokenId token(const std::string& text) const;

  Json to_json(TokenId id) const;
  Json to_json(const std::vector<TokenValue>& tokens) const;

  /// Writes the figure if `-o` asks for it, and prints the result.
  void report(const Json& result, const std::function<ui::FigurePtr()>& figure) const;

  ui::WeightsSource source;

 private:
  Context& context_;
  const WeightOptions& options_;
};

TokenCorpus read_named_corpus(Context& context, const Vocabulary& vocabulary,
                              const WeightOptions& options);

/// A command that draws figures, with `Options` made from `WeightOptions`.
template <class Options>
Command weight_command(const char* name, const char* summary,
                       const std::function<std::vector<Option>(Options&)>& list,
                       void (*execute)(Context&, const Options&)) {
  const auto options = std::make_shared<Options>();
  return {.name = name,
          .summary = summary,
          .outputs = {"svg", "pdf", "png", "csv"},
          .options = list(*options),
          .run = [options, execute](Context& context) { execute(context, *options); }};
}

}  // namespace residua::app
