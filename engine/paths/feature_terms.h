#pragma once

#include "engine/paths/breakdown.h"
#include "engine/paths/trace.h"
#include "engine/units/features/dictionary.h"

namespace residua {

/// The residual stream at one position, as a sum.
struct StreamTerms {
  std::vector<Component> components;
  Matrix vectors;  ///< A row for each.
};

/// The stream that enters `layer` as a dictionary sees it, at each position of `span`: its active
/// features, its biases, skip connections and errors, and all that it does not cover. A dictionary
/// on the stream itself is read in its last layer before this one; any other in every earlier
/// layer. The run must have kept the dictionary's sites. Throws if it writes nothing there.
std::vector<StreamTerms> feature_terms(const Trace& trace, const Dictionary& dictionary,
                                       Index layer, Span span);

/// What a run must keep for that.
std::vector<Site> sites_for_terms(const Dictionary& dictionary, const Architecture& architecture);

/// Gives two breakdowns the same parts in the same order, with zero for a feature that one lacks.
void align_parts(Breakdown& one, Breakdown& other);

}  // namespace residua
