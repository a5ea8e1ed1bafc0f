// Highway includes this again for each instruction set, so its guard toggles.
#if defined(RESIDUA_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RESIDUA_VECTORS_INL_H
#undef RESIDUA_VECTORS_INL_H
#else
#define RESIDUA_VECTORS_INL_H
#endif

#include <algorithm>
#include <type_traits>

#include <hwy/highway.h>

#include "engine/core/types.h"

HWY_BEFORE_NAMESPACE();
namespace residua::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;

constexpr Tag kTag;
constexpr Index kLanes = hn::MaxLanes(kTag);

HWY_INLINE Vector all(float value) { return hn::Set(kTag, value); }

/// Reads no further than `count` values, which may be fewer than a vector's.
HWY_INLINE Vector load(const float* x, Index count, float padding = 0) {
  if (count >= kLanes) return hn::LoadU(kTag, x);
#if HWY_MEM_OPS_MIGHT_FAULT
  float padded[kLanes];
  for (Index i = 0; i < kLanes; ++i) padded[i] = i < count ? x[i] : padding;
  return hn::LoadU(kTag, padded);
#else
  const auto wanted = hn::FirstN(kTag, count);
  return hn::IfThenElse(wanted, hn::MaskedLoad(wanted, kTag, x), all(padding));
#endif
}

/// The same, from 16 bits.
template <class Half>
HWY_INLINE Vector load(const Half* x, Index count) {
  const hn::Rebind<Half, Tag> half;
  if (count >= kLanes) return hn::PromoteTo(kTag, hn::LoadU(half, x));
  Half padded[kLanes] = {};
  std::copy_n(x, count, padded);
  return hn::PromoteTo(kTag, hn::LoadU(half, padded));
}

HWY_INLINE void store(Vector value, float* out, Index count) {
  if (count >= kLanes) return hn::StoreU(value, kTag, out);
#if HWY_MEM_OPS_MIGHT_FAULT
  float padded[kLanes];
  hn::StoreU(value, kTag, padded);
  for (Index i = 0; i < kLanes; ++i) {
    if (i < count) out[i] = padded[i];
  }
#else
  hn::BlendedStore(value, hn::FirstN(kTag, count), kTag, out);
#endif
}

/// Calls `step(i, count)` on each vector. All but the last have a constant count, so the padding is
/// compiled out of their loop.
template <class Step>
HWY_INLINE void each_vector(Index n, Step step) {
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes) step(i, kLanes);
  if (i < n) step(i, n - i);
}

}  // namespace residua::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
