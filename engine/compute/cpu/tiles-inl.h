// The innermost loop of a product: a few rows meet one panel in registers, while memory is fetched.

// Highway includes this again for each instruction set, so its guard toggles.
#if defined(RESIDUA_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RESIDUA_TILES_INL_H
#undef RESIDUA_TILES_INL_H
#else
#define RESIDUA_TILES_INL_H
#endif

#include <hwy/aligned_allocator.h>

#include "engine/compute/cpu/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace residua::cpu::HWY_NAMESPACE {

constexpr Index kTileRows = std::min<Index>(6, kPanelCols);
constexpr Index kBlockDepth = 256;  // in words
constexpr Index kBlockCols = 256;
constexpr Index kLine = 64;
constexpr Index kStepsAFetch = 8;

// Walks through the memory of a block, a few cache lines at a time.
class Fetcher {
 public:
  Fetcher() = default;
  Fetcher(const ConstMatrixRef& block, Index calls) {
    const ConstMatrixRef stored = block.col_stride == 1 ? block : block.transposed();
    row_ = static_cast<const char*>(stored.data);
    row_bytes_ = stored.cols * width_of(stored.type);
    stride_ = stored.row_stride * width_of(stored.type);
    rows_ = stored.rows;
    rate_ = ceil_div(rows_ * ceil_div(row_bytes_, kLine), calls);
  }

  HWY_INLINE void fetch() {
    for (Index due = rate_; due > 0 && rows_ > 0;) {
      Index offset = offset_;
      for (; due > 0 && offset < row_bytes_; --due, offset += kLine)
        __builtin_prefetch(row_ + offset, 0, 2);
      offset_ = offset < row_bytes_ ? offset : 0;
      if (offset_ == 0 && --rows_ > 0) row_ += stride_;
    }
  }

 private:
  const char* row_ = nullptr;
  Index offset_ = 0;
  Index row_bytes_ = 0;
  Index stride_ = 0;
  Index rows_ = 0;
  Index rate_ = 0;
};

struct Tile {
  const float* a;
  Index a_row;   // from a word to the one below
  Index a_step;  // and to the next
  const float* panel;
  Index depth;
  Fetcher next_a;
  Fetcher next_b;
};

// Sanitizers would slow a tile's loop 25 times, so they see only the corners of what it reads.
HWY_INLINE void check_corners(const Tile& tile, Index rows) {
  if constexpr (HWY_IS_ASAN || HWY_IS_TSAN) {
    const volatile float* a = tile.a;
    for (const Index row : {Index{0}, rows - 1}) {
      for (const Index step : {Index{0}, tile.depth - 1}) [[maybe_unused]]
        const float corner = a[row * tile.a_row + step * tile.a_step];
    }
  }
}

// Kept apart from all else, so that every register is this loop's.
template <bool kPairs, Index kRows, Index kVectors>
__attribute__((no_sanitize("address", "thread", "undefined"))) HWY_NOINLINE void multiply_tile(
    Tile& tile, float* out) {
  Vector sums[kRows * kVectors];
  HWY_UNROLL(24)
  for (Vector& sum : sums) sum = all(0);
  const float* a = tile.a;
  const float* panel = tile.panel;
  const Index a_row = tile.a_row;
  const Index a_step = tile.a_step;
  for (Index left = tile.depth; left > 0; left -= kStepsAFetch) {
    tile.next_a.fetch();
    tile.next_b.fetch();
    const float* const end = panel + std::min(left, kStepsAFetch) * kVectors * kLanes;
    do {
      HWY_UNROLL(24)
      for (Index i = 0; i < kRows * kVectors; ++i) {
        sums[i] = multiply_add<kPairs>(all(a[i / kVectors * a_row]),
                                       hn::Load(kTag, panel + i % kVectors * kLanes), sums[i]);
      }
      a += a_step;
      panel += kVectors * kLanes;
    } while (panel != end);
  }
  HWY_UNROLL(24)
  for (Index i = 0; i < kRows * kVectors; ++i)
    hn::Store(sums[i], kTag, out + i / kVectors * kPanelCols + i % kVectors * kLanes);
}

// From a tile's sums to its place in the result.
HWY_INLINE void finish_tile(const float* sums, const MatrixRef out, const float* bias, float scale,
                            bool accumulate) {
  each_vector(out.cols, [&](Index col, Index count) HWY_ATTR {
    const Vector shift = bias != nullptr ? load(bias + col, count) : all(0);
    for (Index row = 0; row < out.rows; ++row) {
      Vector value = hn::MulAdd(hn::Load(kTag, sums + row * kPanelCols + col), all(scale), shift);
      if (accumulate) value = hn::Add(value, load(out.row(row) + col, count));
      store(value, out.row(row) + col, count);
    }
  });
}

inline float* thread_panels() {
  thread_local const auto kMemory =
      hwy::AllocateAligned<float>(kBlockDepth * (kBlockCols + kPanelCols));
  if (!kMemory) throw std::bad_alloc();
  return kMemory.get();
}

}  // namespace residua::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
