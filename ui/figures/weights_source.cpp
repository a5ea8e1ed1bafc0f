#include "ui/figures/weights_source.h"

#include "engine/core/strings.h"

namespace residua::ui {

CommandLine WeightsSource::command(const char* name) const {
  CommandLine line(name, opened_as, model->provenance());
  if (seed != 0) line.option("--seed", std::to_string(seed));
  return line.flag("--raw-weights", !model->folded());
}

CommandLine WeightsSource::command(const char* name, const HeadCircuit& circuit) const {
  CommandLine line = command(name).option("--head", circuit.head.name());
  for (const HeadId id : circuit.summed) line.option("--head", id.name());
  if (circuit.embedding != Embedding::Auto) line.option("--embedding", key_of(circuit.embedding));
  if (circuit.distance != 0) line.option("--distance", std::to_string(circuit.distance));
  if (circuit.keys_through) line.option("--keys-through", circuit.keys_through->name());
  if (circuit.values_through) line.option("--values-through", circuit.values_through->name());
  return line;
}

CommandLine WeightsSource::command(const char* name, const TrigramRequest& request) const {
  CommandLine line = command(name, request.circuit).option("--top", std::to_string(request.top));
  return request.baseline == QkBaseline::Start
             ? line
             : line.option("--baseline", key_of(request.baseline));
}

bool can_be_typed(const Vocabulary& vocabulary, TokenId id) {
  const std::string text = vocabulary.text_of(id);
  return vocabulary.tokenizer && printable(text) == text &&
         vocabulary.tokenizer->id_of(text) == id && single_token(vocabulary, text) == id;
}

CommandLine& WeightsSource::add_token(CommandLine& line, const char* option, TokenId id) const {
  const Vocabulary& vocabulary = model->model().vocabulary;
  const bool as_text = can_be_typed(vocabulary, id);
  return line.option(option, as_text ? vocabulary.text_of(id) : std::to_string(id))
      .flag("--by-id", !as_text);
}

CommandLine& WeightsSource::add_corpus(CommandLine& line) const {
  if (!corpus) return line;
  for (const std::string& path : corpus->request.paths) line.option("--corpus", path);
  if (corpus->request.max_tokens != CorpusRequest{}.max_tokens)
    line.option("--corpus-tokens", std::to_string(corpus->request.max_tokens));
  return corpus->request.column.empty() ? line : line.option("--column", corpus->request.column);
}

Caption WeightsSource::caption(const QString& title, const QString& file_stem,
                               const CommandLine& line) const {
  Provenance provenance = model->provenance();
  provenance.seed = seed;
  return {title + (model->folded() ? "" : " (raw weights)"), file_stem, line.text(), provenance};
}

QString WeightsSource::label(Index token) const {
  return qt(token_label(model->model().vocabulary.text_of(static_cast<TokenId>(token))));
}

RankedList WeightsSource::token_list(const QString& title,
                                     const std::vector<TokenValue>& tokens) const {
  RankedList list{title};
  for (const auto [id, value] : tokens) {
    // A model may have outputs that it cannot read.
    const bool readable = id < model->architecture().d_vocab;
    list.rows.push_back({label(id),
                         value,
                         {.token = readable ? std::optional(id) : std::nullopt},
                         QString("id %1").arg(id)});
  }
  return list;
}

HeatmapAxis WeightsSource::token_axis(const QString& title, std::span<const TokenId> tokens) const {
  HeatmapAxis axis{title};
  for (const TokenId id : tokens) axis.labels.push_back(label(id));
  return axis;
}

QString WeightsSource::describe(const HeadCircuit& circuit) const {
  std::string text = "head " + circuit.head.name();
  for (const HeadId id : circuit.summed) text += " + " + id.name();
  if (circuit.keys_through) text += ", keys through " + circuit.keys_through->name();
  if (circuit.values_through) text += ", values through " + circuit.values_through->name();
  if (model->architecture().positions == Positions::Rotary)
    text += ", distance " + std::to_string(circuit.distance);
  return qt(text + ", " + key_of(model->resolve(circuit.embedding, circuit.head.layer)) +
            " vectors");
}

}  // namespace residua::ui
