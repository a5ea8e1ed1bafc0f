#pragma once

#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define RESIDUA_ANYWHERE __host__ __device__ inline
#else
#define RESIDUA_ANYWHERE inline
#endif

/// The fixed logarithmic scales of a scan. They are read off a float's bits, so every backend and
/// every shard agrees on them exactly.
namespace residua::levels {

RESIDUA_ANYWHERE int size_bits(float x) {
  std::int32_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  return bits & 0x7FFFFFFF;
}

RESIDUA_ANYWHERE float from_bits(std::int32_t bits) {
  float x = 0;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/// Bins begin at 1, 1.25, 1.5 and 1.75 times each power of two from 2^-16 to 2^11, on each side of
/// zero. The two in the middle take what is smaller, and the ends what is larger. Zero is negative.
constexpr int kSideBins = 113;
constexpr int kBins = 2 * kSideBins;
constexpr int kBinsBelow = (127 - 16) * 4 - 1;

RESIDUA_ANYWHERE int bin_of(float x) {
  int step = (size_bits(x) >> 21) - kBinsBelow;
  step = step < 0 ? 0 : step;
  step = step < kSideBins ? step : kSideBins - 1;
  return kSideBins + (step ^ (static_cast<int>(x > 0) - 1));
}

/// The lower edge; for `kBins`, the upper edge of the last.
inline float bin_edge(int bin) {
  const int step = bin < kSideBins ? kSideBins - bin : bin - kSideBins;
  return step == 0 ? 0 : (bin < kSideBins ? -1.0F : 1.0F) * from_bits((step + kBinsBelow) << 21);
}

/// Levels of size begin at 1 and 1.5 times each power of two. A unit keeps samples from its highest
/// `kKept`, which span a factor of `kKeptRatio`.
RESIDUA_ANYWHERE int level_of(float x) { return size_bits(x) >> 22; }
RESIDUA_ANYWHERE float level_edge(int level) { return from_bits(level << 22); }
constexpr int kKept = 8;
constexpr float kKeptRatio = 16;

/// A token's priority for a unit, of 24 bits, is its own XOR this. The lowest are sampled.
RESIDUA_ANYWHERE std::int32_t salt_of(std::int64_t unit) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(unit) * 0x9E3779B1U >> 8);
}

/// The columns of a unit's row of bars: what a token must reach to be of interest.
constexpr int kPeakBar = 0;    ///< A value.
constexpr int kSilentBar = 1;  ///< A priority, for values of zero or less.
/// For each sign: the least size that is sampled, then a priority for each level, modulo `kKept`.
constexpr int kPositiveBars = 2;
constexpr int kNegativeBars = kPositiveBars + 1 + kKept;
constexpr int kBars = kNegativeBars + 1 + kKept;

RESIDUA_ANYWHERE bool clears(const float* bars, float x, std::int32_t priority) {
  const auto drawn = static_cast<float>(priority);
  if (x >= bars[kPeakBar] || (drawn <= bars[kSilentBar] && x <= 0)) return true;
  const float* side = bars + (x > 0 ? kPositiveBars : kNegativeBars);
  const float size = from_bits(size_bits(x));
  return (drawn <= side[1 + level_of(x) % kKept] && size >= side[0]) ||
         size >= kKeptRatio * side[0];
}

}  // namespace residua::levels
