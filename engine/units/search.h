#pragma once

#include <cmath>

#include "engine/circuits/folded_model.h"
#include "engine/units/index/index.h"
#include "engine/units/labels.h"

namespace residua {

struct UnitSearch {
  /// By default a name ("9.652"), a layer ("9."), or words of a label or note. Empty finds all.
  std::string text;
  /// `text` is a token, spaces and case aside. The score is how many of a unit's strongest examples
  /// peak on it.
  bool fires_on = false;
  /// `text` is a token. The score is a unit's logit weight for it.
  bool promotes = false;
};

struct FoundUnit {
  const UnitSummary* unit = nullptr;
  float score = NAN;
};

/// In the order of `units`, which are all of one space. Throws if the search needs `index` or
/// `model`, and it is null.
std::vector<FoundUnit> find_units(std::span<const UnitSummary> units, const UnitSearch& search,
                                  const NeuronIndex* index, const FoldedModel* model,
                                  const Labels& labels, const Task& task = {});

}  // namespace residua
