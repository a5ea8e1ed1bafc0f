#pragma once

#include "engine/analyses/request/request.h"
#include "engine/analyses/request/result_json.h"
#include "engine/circuits/skip_trigrams.h"
#include "engine/paths/logit_paths.h"

/// The parameters that several analyses have alike.
namespace residua {

/// Throws a `UsageError` with this message if `wrong` holds.
void refuse_if(bool wrong, const std::string& message);

/// Which of the analysis's figures is drawn.
template <class Member>
Parameter& list_figure(Parameters& p, Member& figure) {
  return p("figure", figure, "What -o draws").presentation();
}

Parameter& list_top(Parameters& p, Index& top);
Parameter& list_embedding(Parameters& p, Embedding& embedding);
void list_distance(Parameters& p, Index& distance);
void list_by_id(Parameters& p, bool& by_id);
/// Returns the one for the paths.
Parameter& list_corpus(Parameters& p, CorpusRequest& corpus);

/// Says so if the model's positions give a distance no effect.
void note_distance(Index distance, Session& session);

/// False if another token has the same bytes, or a shell could not pass them.
bool can_be_typed(const Vocabulary& vocabulary, TokenId id);
/// As a request names it: by its text, or with `by_id` by its number.
std::string spelled(const Vocabulary& vocabulary, TokenId id, bool by_id);

/// A token that is given by its number, as it would be typed. Empty if it cannot be, or if `id` is.
std::string typed_token(const Vocabulary& vocabulary, const std::string& id);

/// One of a head's two full circuits.
enum class HeadMatrix { Qk, Ov };

constexpr auto choices_of(HeadMatrix) {
  using enum HeadMatrix;
  return std::to_array<Choice<HeadMatrix>>({{Qk, "qk", "QK"}, {Ov, "ov", "OV"}});
}

/// Which head's matrices are read as tokens, and how.
struct CircuitOptions {
  std::vector<HeadId> heads;  ///< Those after the first are summed with it.
  Embedding embedding = Embedding::Auto;
  Index distance = 0;
  std::optional<HeadId> keys_through;
  std::optional<HeadId> values_through;

  void parameters(Parameters& p);
  HeadCircuit circuit() const;
};

/// The same, for lists of its QK and OV entries.
struct TrigramOptions : CircuitOptions {
  QkBaseline baseline = QkBaseline::Start;
  Index top = 10;

  void parameters(Parameters& p);
  TrigramRequest request() const { return {circuit(), baseline, top}; }
  /// What the embedding and the baseline come to for this model.
  Json to_json(Session& session) const;
};

/// Which logit is explained.
struct AnswerOptions {
  std::string answer;
  std::string versus;
  std::optional<Index> position;
  bool by_id = false;

  void parameters(Parameters& p);
  /// With no answer: the prompt's next token, or at its end the likeliest with no interventions.
  void resolve(Session& session);
  Answer logit(Session& session) const;
  Json to_json(Session& session) const;
};

}  // namespace residua
