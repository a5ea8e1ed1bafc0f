// Copies a matrix into panels: a few vectors wide, padded with zeros, each row after the last. An
// entry is a word: one float32 or, with `kPairs`, the BF16 numbers of two neighbouring rows.

// Highway includes this again for each instruction set, so its guard toggles.
#if defined(RESIDUA_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RESIDUA_PANELS_INL_H
#undef RESIDUA_PANELS_INL_H
#else
#define RESIDUA_PANELS_INL_H
#endif

#include "engine/compute/cpu/vectors-inl.h"
#include "engine/compute/matrix_ref.h"

HWY_BEFORE_NAMESPACE();
namespace residua::cpu::HWY_NAMESPACE {

/// With six rows, as many as leave a few registers free.
constexpr Index kPanelVectors = kLanes == 16 ? 4 : 2;
constexpr Index kPanelCols = kPanelVectors * kLanes;

template <bool kPairs>
constexpr Index kTermsAWord = kPairs ? 2 : 1;

// Highway 1.0 has no target with AVX-512's two BF16 instructions, so they are named here.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
constexpr bool kHasPairs = true;

inline bool processor_has_pairs() { return __builtin_cpu_supports("avx512bf16"); }

/// All of `first`, then all of `second`, rounded to even.
HWY_INLINE Vector narrowed(Vector first, Vector second) {
  Vector words;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(words.raw) : "v"(first.raw), "v"(second.raw));
  return words;
}

/// The same, taking from each in turn.
HWY_INLINE Vector paired(Vector first, Vector second) {
  const hn::Repartition<std::uint32_t, Tag> whole;
  const auto order =
      hn::Add(hn::Mul(hn::Iota(whole, 0), hn::Set(whole, 0x10001)), hn::Set(whole, kLanes << 16));
  Vector words = narrowed(first, second);
  asm("vpermw %0, %1, %0" : "+v"(words.raw) : "v"(order.raw));
  return words;
}

HWY_INLINE Vector add_pair_products(Vector a, Vector b, Vector sum) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
#else
constexpr bool kHasPairs = false;

inline bool processor_has_pairs() { return false; }
Vector narrowed(Vector first, Vector second);
Vector paired(Vector first, Vector second);
Vector add_pair_products(Vector a, Vector b, Vector sum);
#endif

template <bool kPairs>
HWY_INLINE Vector multiply_add(Vector a, Vector b, Vector sum) {
  if constexpr (kPairs) return add_pair_products(a, b, sum);
  return hn::MulAdd(a, b, sum);
}

/// A vector of words, from at most `count` neighbouring terms.
template <bool kPairs, class Element>
HWY_INLINE Vector load_words(const Element* x, Index count) {
  if constexpr (kPairs)
    return narrowed(load(x, count), count > kLanes ? load(x + kLanes, count - kLanes) : all(0));
  return load(x, count);
}

// Each round of taking the even and then the odd entries moves one bit of an index from its column
// to its row.
HWY_INLINE void transpose([[maybe_unused]] Vector (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  HWY_UNROLL(4)
  for (Index bit = 1; bit < kLanes; bit *= 2) {
    Vector next[kLanes];
    HWY_UNROLL(8)
    for (Index i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(kTag, square[2 * i + 1], square[2 * i]);
      next[i + kLanes / 2] = hn::ConcatOdd(kTag, square[2 * i + 1], square[2 * i]);
    }
    HWY_UNROLL(16)
    for (Index i = 0; i < kLanes; ++i) square[i] = next[i];
  }
#endif
}

/// Where column `col` of a matrix of `cols` begins, and the distance from there to its next word.
HWY_INLINE std::pair<Index, Index> place_of(Index col, Index cols, Index depth) {
  const Index first = col / kPanelCols * kPanelCols;
  return {first * depth + col - first,
          std::min(kPanelCols, ceil_div(cols - first, kLanes) * kLanes)};
}

/// For a matrix whose rows are contiguous.
template <bool kPairs, class Element>
void pack_rows(const ConstMatrixRef& given, float* panels) {
  const ConstMatrixRef x = given;
  const Index depth = ceil_div(x.rows, kTermsAWord<kPairs>);
  for (Index k = 0; k < depth; ++k) {
    const Element* row =
        static_cast<const Element*>(x.data) + k * kTermsAWord<kPairs> * x.row_stride;
    const auto words = [&](Index col, Index count) HWY_ATTR {
      if constexpr (kPairs) {
        return paired(load(row + col, count),
                      2 * k + 1 < x.rows ? load(row + x.row_stride + col, count) : all(0));
      }
      return load(row + col, count);
    };
    Index col = 0;
    for (; col + kPanelCols <= x.cols; col += kPanelCols) {
      HWY_UNROLL(4)
      for (Index i = 0; i < kPanelCols; i += kLanes)
        hn::Store(words(col + i, kLanes), kTag, panels + col * depth + k * kPanelCols + i);
    }
    for (; col < x.cols; col += kLanes) {
      const auto [start, step] = place_of(col, x.cols, depth);
      hn::Store(words(col, x.cols - col), kTag, panels + start + k * step);
    }
  }
}

/// For one whose columns are.
template <bool kPairs, class Element>
void pack_columns(const ConstMatrixRef& given, float* panels) {
  constexpr Index kTerms = kLanes * kTermsAWord<kPairs>;
  const ConstMatrixRef x = given;
  const Index depth = ceil_div(x.rows, kTermsAWord<kPairs>);
  for (Index col = 0; col < x.cols; col += kLanes) {
    const std::pair<Index, Index> place = place_of(col, x.cols, depth);
    const auto copy_square = [&](Index k, Index terms, Index cols) HWY_ATTR {
      const Element* source = static_cast<const Element*>(x.data) + col * x.col_stride + k;
      Vector square[kLanes];
      HWY_UNROLL(16)
      for (Index i = 0; i < kLanes; ++i)
        square[i] = i < cols ? load_words<kPairs>(source + i * x.col_stride, terms) : all(0);
      transpose(square);
      float* const out = panels + place.first + k / kTermsAWord<kPairs> * place.second;
      HWY_UNROLL(16)
      for (Index i = 0; i < kLanes; ++i) {
        if (i * kTermsAWord<kPairs> < terms) hn::Store(square[i], kTag, out + i * place.second);
      }
    };
    Index k = 0;
    for (; k + kTerms <= x.rows && col + kLanes <= x.cols; k += kTerms)
      copy_square(k, kTerms, kLanes);
    for (; k < x.rows; k += kTerms) copy_square(k, x.rows - k, x.cols - col);
  }
}

template <bool kPairs, class Element>
void pack_from(const ConstMatrixRef& x, float* panels) {
  x.col_stride == 1 ? pack_rows<kPairs, Element>(x, panels)
                    : pack_columns<kPairs, Element>(x, panels);
}

template <bool kPairs>
void pack(const ConstMatrixRef& x, float* panels) {
  if (x.type == DType::F16) return pack_from<kPairs, hwy::float16_t>(x, panels);
  if (x.type == DType::BF16) return pack_from<kPairs, hwy::bfloat16_t>(x, panels);
  pack_from<kPairs, float>(x, panels);
}

}  // namespace residua::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
