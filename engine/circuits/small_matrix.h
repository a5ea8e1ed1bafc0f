#pragma once

#include <vector>

#include "engine/core/spectrum.h"
#include "engine/core/types.h"

/// Small decompositions, on the host and in double. Only their one source file includes Eigen.
namespace residua {

struct SmallMatrix {
  Index rows = 0;
  Index cols = 0;
  std::vector<double> values;  ///< Row by row.

  double at(Index row, Index col) const { return values[row * cols + col]; }
  SmallMatrix transposed() const;
  SmallMatrix operator*(const SmallMatrix& right) const;
};

/// Largest in size first; of a conjugate pair, the upper.
Spectrum eigenvalues_of(const SmallMatrix& square);

struct SymmetricEigen {
  std::vector<double> values;  ///< Largest first.
  SmallMatrix vectors;         ///< One to a row.
};

SymmetricEigen symmetric_eigen(const SmallMatrix& symmetric, bool with_vectors = true);

/// A square S with SᵀS = `gram`, which may be singular.
SmallMatrix gram_root(const SmallMatrix& gram);

}  // namespace residua
