#pragma once

#include "engine/circuits/algebra.h"

namespace residua {

/// The Euclidean length of each row.
std::vector<float> lengths_of(const Matrix& rows);

}  // namespace residua
