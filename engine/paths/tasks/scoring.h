#pragma once

#include "engine/paths/prompt_pairs.h"
#include "engine/paths/tasks/metric.h"
#include "engine/paths/trace.h"

namespace residua {

constexpr Index kMostContinuations = 64;

/// What must follow the prompt for all of a row's answers to be scored: each answer but for its
/// last token. The model is run once for each. With answers of one token there is one, and it is
/// empty.
AnswerSet continuations_of(const PromptPair& row);

double log_sum_exp(std::span<const double> values);

struct Score {
  float value = NAN;
  /// 1 if the answers are likelier than those that they are set against, or with none of those, if
  /// one of them is what the model would write. Otherwise 0, or NaN if the row has no answer.
  float correct = NAN;
};

/// Turns the ends of a row's runs into its metric. It must not outlive the model or the row.
class RowScorer {
 public:
  RowScorer(const Model& model, const PromptPair& row, Metric metric);

  const AnswerSet& continuations() const { return continuations_; }
  /// The positions whose predictions count, in the run with this continuation.
  Span read(Index continuation) const;

  /// Scores the unchanged clean run. The KL divergence needs this first.
  Score score_clean(std::span<const Matrix> finals);
  /// `finals` has a matrix for each continuation: the stream after the final norm at the positions
  /// of `read`, for one run after another. Returns a score for each of those runs.
  std::vector<Score> score(std::span<const Matrix> finals) const;

  /// The same runs' gradients: of each one's metric, with respect to its rows of `finals`.
  std::vector<Tensor> gradient(std::span<const Matrix> finals) const;

 private:
  /// Where the prediction of an answer's first token is.
  struct AnswerPlace {
    Index continuation;
    Index row;
  };

  /// At each position that is read, for one run after another.
  struct Reading {
    std::vector<float> log_probs;  // of each of `tokens_`
    std::vector<TokenId> likeliest;
  };

  Reading reading_of(const Matrix& finals) const;
  /// For the KL divergence: a row for each run, at the prompt's end.
  Matrix next_logits(const Matrix& finals) const;
  static std::vector<double> next_log_probs(const Matrix& logits, Index run);
  Score score_run(const std::vector<Reading>& readings, Index run) const;
  AnswerPlace place_of(std::span<const TokenId> answer, Index run) const;
  /// Where a token's log-probability is in a `Reading`.
  Index entry_of(TokenId token, Index row) const;
  /// Each answer's, summed over its tokens.
  std::vector<double> log_probs_of(const AnswerSet& set, const std::vector<Reading>& readings,
                                   Index run) const;
  /// The prompt's positions that are read before its last.
  Index before_end() const { return row_.length() - 1 - first_read_; }
  /// The number of tokens that a loss is the mean over.
  double loss_tokens() const;

  /// For each continuation, the metric's derivative by each entry of its `Reading`.
  std::vector<std::vector<float>> slopes_of(const std::vector<Reading>& readings, Index runs) const;
  Tensor back_through_softmax(const Matrix& finals, std::vector<float> slopes) const;
  Tensor divergence_gradient(const Matrix& finals) const;

  const Model& model_;
  const PromptPair& row_;
  Metric metric_;
  AnswerSet continuations_;
  Index first_read_;
  std::vector<TokenId> tokens_;  // all whose probabilities are needed, in order
  bool logits_will_do_;          // the softmax's denominator cancels
  std::vector<double> clean_log_probs_;
};

}  // namespace residua
