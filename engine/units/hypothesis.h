#pragma once

#include "engine/circuits/folded_model.h"
#include "engine/units/index/index.h"

namespace residua {

struct HypothesisRequest {
  Unit unit;
  std::string regex;   ///< PCRE2. A token fits if any of its bytes is in a match.
  Index matches = 24;  ///< How many the model is run on.
};

struct HypothesisLevel {
  float low = 0;
  float high = 0;
  Index firings = 0;  ///< The tokens at this level in the unit's stored examples.
  Index fitting = 0;
  Index reaching = 0;  ///< The matches on which the unit is at least `low`.

  float precision() const { return static_cast<float>(fitting) / static_cast<float>(firings); }
};

/// A unit as a detector of a regular expression. Precision is measured on text that was chosen by
/// activation, and recall on text that was chosen by the expression, so neither flatters it.
struct HypothesisTest {
  float max = 0;
  std::vector<HypothesisLevel> levels;  ///< Highest first.
  Index matches = 0;                    ///< Zero if recall was not measured.
  std::vector<Snippet> unexplained;     ///< It fires, and there is no match. Strongest first.
  std::vector<Snippet>
      missed;  ///< There is a match, and it stays under a quarter of its maximum. Weakest first.

  float recall(const HypothesisLevel& level) const {
    return static_cast<float>(level.reaching) / static_cast<float>(matches);
  }
};

/// Recall needs `model`, which may be null, and a unit that can be silent. Its matches are from the
/// index's text, one to a window.
HypothesisTest test_hypothesis(const NeuronIndex& index, const FoldedModel* model,
                               const HypothesisRequest& request, const Task& task = {});

}  // namespace residua
