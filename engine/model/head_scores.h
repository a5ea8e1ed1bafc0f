#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/core/choices.h"
#include "engine/core/means.h"
#include "engine/core/task.h"
#include "engine/model/model.h"

namespace residua {

/// Each is a mean over queries, on random tokens shown twice. They index `HeadScores::values`,
/// which head_scores.cpp fills in this order.
enum class HeadScore {
  Induction,       ///< Attention to the token after the earlier occurrence, in the second copy.
  PreviousToken,   ///< Attention to the position before.
  DuplicateToken,  ///< Attention to the earlier occurrence, in the second copy.
  FirstToken,      ///< Attention to position 0.
  Entropy,         ///< Of a query's attention, in nats.
};

constexpr auto choices_of(HeadScore) {
  using enum HeadScore;
  return std::to_array<Choice<HeadScore>>({{Induction, "induction", "Induction"},
                                           {PreviousToken, "previous_token", "Previous token"},
                                           {DuplicateToken, "duplicate_token", "Duplicate token"},
                                           {FirstToken, "first_token", "First token"},
                                           {Entropy, "entropy", "Entropy"}});
}
inline constexpr auto kHeadScores = values_of<HeadScore>();

struct HeadScoresRequest {
  Index runs = 8;
  Index length = 0;  ///< Tokens in each copy. Zero means 50, or what the context has room for.
  std::uint64_t seed = 0;
  bool start_token = true;

  bool operator==(const HeadScoresRequest&) const = default;
};

struct HeadScores {
  Index n_layers = 0;
  Index n_heads = 0;
  Index runs = 0;
  Index length = 0;
  std::vector<std::vector<TokenId>> sequences;
  /// For each score, [layer * n_heads + head].
  std::array<std::vector<float>, kHeadScores.size()> values;
  /// Entry i is the mean loss on the token at position i + 1.
  std::vector<float> losses;
  RowTable run_losses;  ///< The same, with a row for each sequence.
  Provenance provenance;

  const std::vector<float>& of(HeadScore score) const { return values[static_cast<int>(score)]; }
  float of(HeadScore score, HeadId id) const { return of(score)[id.layer * n_heads + id.head]; }
  /// The position at which the second copy begins.
  Index second_copy() const { return std::ssize(sequences.front()) - length; }
  /// Highest first.
  std::vector<HeadId> ranked(HeadScore score) const;
  /// The strongest in a layer before `layer`; if there is none before it, in the first.
  HeadId previous_token_head(Index layer) const;
};

/// Adds up the scores of runs that its caller makes.
class HeadScorer {
 public:
  /// Throws if the model's context is too short.
  HeadScorer(const Model& model, const HeadScoresRequest& request);

  const std::vector<std::vector<TokenId>>& sequences() const { return scores_.sequences; }
  /// `stacked` is the site of one sequence's patterns.
  void add_patterns(Index layer, const ConstMatrixRef& stacked);
  void add_losses(Index sequence, std::span<const float> losses);
  /// Once every sequence has been added.
  HeadScores scores() const;

 private:
  Backend& backend_;
  HeadScores scores_;
  std::vector<std::array<double, kHeadScores.size()>> sums_;
};

HeadScores score_heads(const Model& model, const HeadScoresRequest& request, const Task& task = {});

}  // namespace residua
