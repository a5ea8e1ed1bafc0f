#pragma once

#include "engine/circuits/folded_model.h"
#include "engine/core/estimate.h"
#include "engine/units/index/index.h"

namespace residua {

struct HypothesisRequest {
  Unit unit;
  std::string regex;   ///< PCRE2. A token fits if any of its bytes is in a match.
  Index matches = 24;  ///< How many the model is run on.
  /// How many random windows it is run on, for the precision. Zero chooses by the model's size.
  Index windows = 0;
};

struct HypothesisLevel {
  float low = 0;
  float high = 0;
  Index tokens = 0;    ///< At this level, in the whole corpus.
  Index firings = 0;   ///< Those of them that were looked at.
  Index fitting = 0;   ///< Those of the firings that fit.
  Estimate precision;  ///< Among all the `tokens`: see `PrecisionTally`.
  Index reaching = 0;  ///< The matches on which the unit is at least `low`.
};

/// A unit as a detector of a regular expression. Precision is estimated from tokens drawn at
/// random, and recall from text that was chosen by the expression, so neither flatters it.
struct HypothesisTest {
  float max = 0;
  std::vector<HypothesisLevel> levels;  ///< Highest first.
  Index matches = 0;                    ///< Zero if recall was not measured.
  std::vector<Snippet> unexplained;     ///< It fires, and there is no match. Strongest first.
  std::vector<Snippet>
      missed;  ///< There is a match, and it stays under a quarter of its maximum. Weakest first.

  Index windows = 0;  ///< The random windows that the model was run on.
  /// The share of the corpus that they were drawn from. An index keeps only the windows that hold
  /// some unit's example.
  double text_kept = 1;

  /// Its matches are from different windows, and so are taken as independent.
  Estimate recall(const HypothesisLevel& level) const {
    return wilson(static_cast<double>(level.reaching), static_cast<double>(matches));
  }
};

/// Recall needs `model`, which may be null, and a unit that can be silent. Its matches are from the
/// index's text, one to a window. Without the model, precision rests on the index's 4 samples of
/// each level.
HypothesisTest test_hypothesis(const NeuronIndex& index, const FoldedModel* model,
                               const HypothesisRequest& request, const Task& task = {});

}  // namespace residua
