#pragma once

#include <complex>
#include <vector>

namespace residua {

/// Eigenvalues. The largest in size comes first.
using Spectrum = std::vector<std::complex<double>>;

/// Re Σλ / Σ|λ|: 1 if all are positive and -1 if all are negative. NaN if all are zero.
inline double positivity_of(const Spectrum& eigenvalues) {
  double real = 0;
  double size = 0;
  for (const std::complex<double> z : eigenvalues) {
    real += z.real();
    size += std::abs(z);
  }
  return size > 0 ? real / size : NAN;
}

}  // namespace residua
