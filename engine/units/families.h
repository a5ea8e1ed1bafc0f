#pragma once

#include "engine/compute/backend.h"
#include "engine/units/similar.h"

namespace residua {

/// Units that fire together: a centre, and others that each correlate with it.
struct UnitFamily {
  /// With their correlations with the centre, highest first. The first is the centre itself.
  std::vector<RankedUnit> members;

  const Unit& centre() const { return members[0].id; }
  /// Of the others with the centre.
  float mean_correlation() const;
};

/// Largest first. The unit that correlates at least `threshold` with the most others is the first
/// centre, and takes them all; then the next among those that are left, and so on. A unit is in one
/// family at most, and a chain of weak resemblances never joins two. The correlations come from the
/// index's sketches. Throws if more than 20 million pairs reach the threshold.
std::vector<UnitFamily> unit_families(const NeuronIndex& index, const std::string& space,
                                      double threshold, Backend& backend, const Task& task = {});

/// Null if the unit is in none.
const UnitFamily* family_of(const std::vector<UnitFamily>& families, const Unit& unit);

}  // namespace residua
