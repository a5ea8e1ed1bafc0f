#include "engine/analyses/request/options.h"

#include "engine/core/strings.h"

namespace residua {

void refuse_if(bool wrong, const std::string& message) {
  if (wrong) throw UsageError(message);
}

Parameter& list_top(Parameters& p, Index& top) {
  return p("top", top, "How many to list").shown_as("K").range(1, 1000);
}

Parameter& list_embedding(Parameters& p, Embedding& embedding) {
  return p("embedding", embedding, "What stands for a token");
}

void list_distance(Parameters& p, Index& distance) {
  p("distance", distance, "From key to query, if positions are rotary");
}

void list_by_id(Parameters& p, bool& by_id) { p("by-id", by_id, "Tokens are given as ids"); }

Parameter& list_corpus(Parameters& p, CorpusRequest& corpus) {
  Parameter& paths =
      p("corpus", corpus.paths,
        "A file or folder of text, JSON Lines, CSV, TSV or Parquet; may be repeated");
  p("column", corpus.column, "The corpus's text column (default: found)").shown_as("NAME");
  p("corpus-tokens", corpus.max_tokens, "Read this much of it").range(1, Index{1} << 50);
  return paths.shown_as("PATH").input(InputKind::Corpus);
}

void note_distance(Index distance, Session& session) {
  if (distance > 0 && session.architecture().positions != Positions::Rotary)
    session.note("This model's positions are not rotary, so --distance changes nothing.");
}

bool can_be_typed(const Vocabulary& vocabulary, TokenId id) {
  const std::string text = vocabulary.text_of(id);
  return vocabulary.tokenizer && printable(text) == text &&
         vocabulary.tokenizer->id_of(text) == id && single_token(vocabulary, text) == id;
}

std::string spelled(const Vocabulary& vocabulary, TokenId id, bool by_id) {
  return by_id ? std::to_string(id) : vocabulary.text_of(id);
}

void CircuitOptions::parameters(Parameters& p) {
  p("head", heads, "The head; repeat it to sum several heads' OV").required();
  list_embedding(p, embedding);
  list_distance(p, distance);
  p("keys-through", keys_through, "Read the keys through this earlier head");
  p("values-through", values_through, "Read the values through this earlier head: a virtual head");
}

HeadCircuit CircuitOptions::circuit() const {
  return {heads.at(0),  embedding,      distance,
          keys_through, values_through, {heads.begin() + 1, heads.end()}};
}

void TrigramOptions::parameters(Parameters& p) {
  CircuitOptions::parameters(p);
  p("baseline", baseline, "What is taken from QK scores");
  list_top(p, top).on_page(12);
}

Json TrigramOptions::to_json(Session& session) const {
  const Embedding vectors = session.weights().resolve(embedding, heads[0].layer);
  const QkBaseline taken = baseline_in_effect(session.weights(), request());
  return {{"embedding", key_of(vectors)}, {"baseline", key_of(taken)}};
}

std::string typed_token(const Vocabulary& vocabulary, const std::string& id) {
  if (id.empty()) return {};
  const TokenId token = single_token(vocabulary, id, true);
  return !vocabulary.tokenizer || can_be_typed(vocabulary, token) ? vocabulary.text_of(token) : "";
}

void AnswerOptions::parameters(Parameters& p) {
  p("answer", answer, "With its leading space (default: the next token, or the likeliest)")
      .shown_as("TOKEN");
  p("versus", versus, "To set it against (default: the mean logit)").shown_as("TOKEN");
  p("position", position, "Whose prediction (default: the last)");
  list_by_id(p, by_id);
}

void AnswerOptions::resolve(Session& session) {
  const Vocabulary& vocabulary = session.vocabulary();
  const auto token = [&](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(single_token(vocabulary, text, by_id));
  };
  const std::optional<TokenId> given = token(answer);
  const std::optional<TokenId> other = token(versus);
  position = session.position(position);
  if (given) return;
  const PromptRun& run = *session.run({.top_k = 1, .traced = true});
  const PromptRun& plain = run.unchanged ? *run.unchanged : run;
  const TokenId next = *position + 1 < plain.length() ? plain.prompt.ids[*position + 1]
                                                      : plain.predictions[*position][0].id;
  by_id = by_id || !can_be_typed(vocabulary, next);
  answer = spelled(vocabulary, next, by_id);
  if (other && by_id) versus = std::to_string(*other);
}

Answer AnswerOptions::logit(Session& session) const {
  const auto token = [&](const std::string& text) {
    // A model may have outputs that it cannot read.
    const Index id = by_id ? parse_index(text).value_or(INT64_MAX) : INT64_MAX;
    return id < session.architecture().d_vocab_out
               ? static_cast<TokenId>(id)
               : single_token(session.vocabulary(), text, by_id);
  };
  return {*position, token(answer), versus.empty() ? std::nullopt : std::optional(token(versus))};
}

Json AnswerOptions::to_json(Session& session) const {
  const Answer asked = logit(session);
  return {{"position", asked.position},
          {"answer", token_json(session.vocabulary(), asked.token)},
          {"versus", asked.versus ? token_json(session.vocabulary(), *asked.versus) : Json()}};
}

}  // namespace residua
