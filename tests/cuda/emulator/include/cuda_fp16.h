#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names.

#include <cmath>

struct __half {
  unsigned short bits;
};

inline __half __ushort_as_half(unsigned short bits) { return {bits}; }

inline float __half2float(__half value) {
  const int exponent = value.bits >> 10 & 31;
  const auto fraction = static_cast<float>(value.bits & 1023) / 1024;
  const float size = exponent == 0   ? std::ldexp(fraction, -14)
                     : exponent < 31 ? std::ldexp(1 + fraction, exponent - 15)
                     : fraction == 0 ? INFINITY
                                     : NAN;
  return value.bits >> 15 != 0 ? -size : size;
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
