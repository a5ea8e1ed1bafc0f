#pragma once

#include "engine/circuits/head_circuit.h"
#include "engine/corpus/corpus.h"

namespace residua {

struct ObservedBigram {
  TokenId next = 0;
  Index count = 0;
  float log_prob = 0;  ///< In the corpus, given the first token.
  float logit = 0;     ///< On the direct path.
};

/// One row of W_E W_U: what a token predicts with no help from any layer.
struct Bigrams {
  std::vector<TokenValue> raised;
  std::vector<TokenValue> lowered;
  std::vector<ObservedBigram> observed;  ///< Commonest first.
  double correlation = NAN;              ///< Of the observed ones' logits and log-probabilities.
};

/// `Auto` is `Raw` here. `corpus` may be null.
Bigrams bigrams(const FoldedModel& model, TokenId token, Embedding embedding, Index top,
                const TokenCorpus* corpus, const Task& task = {});

}  // namespace residua
