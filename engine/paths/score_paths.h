#pragma once

#include "engine/core/choices.h"
#include "engine/paths/breakdown.h"
#include "engine/paths/trace.h"

namespace residua {

class Dictionary;

/// What is taken from a score, since the softmax ignores whatever is the same for all keys.
enum class ScoreBaseline {
  Mean,  ///< Of the other keys that the query sees, less the start token.
  None,
  Key,
};

constexpr auto choices_of(ScoreBaseline) {
  using enum ScoreBaseline;
  return std::to_array<Choice<ScoreBaseline>>(
      {{Mean, "mean", "Minus mean key"}, {None, "none", "None"}, {Key, "key", "Minus one key"}});
}

/// One cell of one head's pattern.
struct ScoreRequest {
  HeadId head;
  Index query = 0;
  Index key = 0;
  ScoreBaseline baseline = ScoreBaseline::Mean;
  Index against = 0;  ///< For `ScoreBaseline::Key`.
};

struct ScoreBreakdown {
  /// `None` if the mean was asked for and there is no other key.
  ScoreBaseline baseline = ScoreBaseline::Mean;
  float attention = 0;
  Breakdown queries;
  Breakdown keys;
  /// [query part][key part]. A soft cap is the last part of each side, and of no pair.
  std::vector<float> pairs;

  /// Largest in size first.
  std::vector<Entry> largest_pairs(Index count) const;
};

/// The key that gets most of a query's attention, the start token aside.
Index strongest_key(const Trace& trace, HeadId head, Index query);

/// With a dictionary, the parts are those of `feature_terms`. Throws unless the query sees the
/// keys.
ScoreBreakdown score_breakdown(const Trace& trace, const ScoreRequest& request,
                               const Dictionary* dictionary = nullptr);
/// `align_parts` for each side, and for the pairs.
void align_parts(ScoreBreakdown& one, ScoreBreakdown& other);

/// The same score by what each token adds to the query, or to the key: through the heads that read
/// it, and through its own embedding and MLPs.
TokenShares score_sources(const Trace& trace, const ScoreRequest& request, HeadInput side,
                          const Task& task = {});

/// What an edge does at each position; NaN where it is undefined. Into a query or key: the edge's
/// part of the scores, weighted by attention, less its plain mean over the visible keys. Into a
/// value: the virtual head's logit effect.
std::vector<float> edge_effects(const Trace& trace, const Edge& edge);
/// Of those that are defined.
float mean_effect(std::span<const float> effects);

}  // namespace residua
