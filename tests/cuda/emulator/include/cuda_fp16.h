#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names.

#include <cmath>

struct __half {
  unsigned short bits;
};

inline __half __ushort_as_half(unsigned short bits) { return {bits}; }

inline unsigned short __half_as_ushort(__half value) { return value.bits; }

inline __half __float2half_rn(float value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::abs(value);
  if (!(size < 65520))
    return {static_cast<unsigned short>(sign | (std::isnan(value) ? 0x7E00 : 0x7C00))};
  // In units of its last place. A carry out of the fraction lands in the exponent, as it should.
  const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
  const auto units = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return {static_cast<unsigned short>(sign | ((exponent + 14) * 1024 + units))};
}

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
