#pragma once

#include "engine/circuits/head_circuit.h"
#include "engine/core/choices.h"
#include "engine/corpus/corpus.h"

/// [source] … [destination] → [out]. The full QK circuit says which destinations attend to a
/// source, and the full OV circuit which outs it raises when they do.
namespace residua {

/// Scores of different queries cannot be compared until something is taken from each.
enum class QkBaseline {
  Start,  ///< The score for the start token; the mean if the model has none.
  Mean,   ///< The score for the mean key.
  None,
};

constexpr auto choices_of(QkBaseline) {
  using enum QkBaseline;
  return std::to_array<Choice<QkBaseline>>({{Start, "start", "Minus start token"},
                                            {Mean, "mean", "Minus mean key"},
                                            {None, "none", "None"}});
}

enum class Side { Source, Destination, Out };

struct TrigramRequest {
  HeadCircuit circuit;
  QkBaseline baseline =
      QkBaseline::Start;  ///< Nothing is taken from keys that are read through a head.
  Index top = 10;
};

/// What `request.baseline` comes to for this model and circuit.
QkBaseline baseline_in_effect(const FoldedModel& model, const TrigramRequest& request);

/// The two sides that were not given. From a destination or an out, the third side is that of the
/// top source.
struct SkipTrigrams {
  std::vector<TokenValue> sources;
  std::vector<TokenValue> destinations;
  std::vector<TokenValue> outs;
};

SkipTrigrams skip_trigrams(const FoldedModel& model, const TrigramRequest& request, Side side,
                           TokenId token, const Task& task = {});

/// Rows and columns are token ids. QK is destination by source, and OV source by out.
struct LargestEntries {
  std::vector<Entry> qk;
  std::vector<Entry> ov;
};

constexpr Index kLeastOccurrences = 20;

/// One entry for each row token, with no special tokens and, given a corpus, none rarer than
/// `kLeastOccurrences`.
LargestEntries largest_entries(const FoldedModel& model, const TrigramRequest& request,
                               const TokenCorpus* corpus, const Task& task = {});

constexpr Index kMaxTableTokens = 256;

/// The full QK or OV circuit among some tokens, row by row.
std::vector<float> token_table(const FoldedModel& model, const TrigramRequest& request, bool of_ov,
                               std::span<const TokenId> tokens, const Task& task = {});

/// How often, for each destination and out, the two stand together after the source and within
/// `window` tokens of it. A pair that the head raises and that never occurs is a skip-trigram bug.
std::vector<Index> count_trigrams(const TokenCorpus& corpus, TokenId source,
                                  const SkipTrigrams& table, Index window);

}  // namespace residua
