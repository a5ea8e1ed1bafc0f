#pragma once

#include "engine/units/index/index.h"

namespace residua {

struct RankedUnit {
  Unit id;
  float value = 0;
};

/// The sketch of each unit's activations less their mean, [row][unit].
std::vector<float> centred_sketch(const NeuronIndex& index, const Group& group);

/// The units of `among` whose activations on the same text correlate most with this one's, highest
/// first. The correlations come from the sketches, and are good to about 0.05. `among` may be
/// `index` itself; otherwise, throws unless they share most of their text. They are of the
/// unit's space, or of its base if `among` lacks it.
std::vector<RankedUnit> similar_units(const NeuronIndex& index, const Unit& unit,
                                      const NeuronIndex& among, Index count, const Task& task = {});

}  // namespace residua
