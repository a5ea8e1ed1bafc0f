#pragma once

#include "engine/model/model.h"

namespace residua {

// The folded view is algebra on results, done on demand: there is no second copy of the model.

/// The part of a layer's values that is the same for every token: b_V, and the norm's bias through
/// W_V. Folding moves it to the biases. One row, of all query heads, as it reaches W_O.
Tensor mixed_constant(const Model& model, Index layer);

/// Whether folding centres what is written to the residual stream: only if every reader is a
/// LayerNorm, which cannot see the mean.
bool centres_writes(const Architecture& architecture);

}  // namespace residua
