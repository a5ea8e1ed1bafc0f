#pragma once

#include <cmath>

#include "engine/circuits/folded_model.h"
#include "engine/units/index/index.h"
#include "engine/units/labels.h"

namespace residua {

/// A unit must meet every condition that is not empty.
struct UnitSearch {
  std::string name;  ///< A name ("9.652"), a layer ("9."), or words of a label or note.
  /// A token, spaces and case aside. The score is how many of a unit's strongest examples peak on
  /// it.
  std::string fires_on;
  /// A token. The score is then a unit's logit weight for it, which must be above zero if
  /// `fires_on` is given too.
  std::string promotes;
};

struct FoundUnit {
  const UnitSummary* unit = nullptr;
  float score = NAN;
  float peaks = NAN;  ///< The score for `fires_on`.
};

/// In the order of `units`, which are all of one space. Throws if the search needs `index` or
/// `model`, and it is null.
std::vector<FoundUnit> find_units(std::span<const UnitSummary> units, const UnitSearch& search,
                                  const NeuronIndex* index, const FoldedModel* model,
                                  const Labels& labels, const Task& task = {});

}  // namespace residua
