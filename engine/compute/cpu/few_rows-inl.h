// With few rows of `a`, copying float32 weights into panels would take as long as multiplying them.
// These loops read them where they lie, in long runs, and sum each entry in the same order.

// Highway includes this again for each instruction set, so its guard toggles.
#if defined(RESIDUA_FEW_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RESIDUA_FEW_ROWS_INL_H
#undef RESIDUA_FEW_ROWS_INL_H
#else
#define RESIDUA_FEW_ROWS_INL_H
#endif

#include <array>
#include <utility>

#include "engine/compute/cpu/multiply.h"
#include "engine/compute/cpu/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace residua::cpu::HWY_NAMESPACE {

constexpr Index kFewRows = 4 * kTileRows;

struct DirectTile {
  const float* a;
  Index a_row;
  const float* b;
  Index b_row;
  Index depth;
  bool continues;  // the sums that are there
  Fetcher next;
};

template <Index kRows, Index kVectors>
__attribute__((no_sanitize("address", "thread", "undefined"))) HWY_NOINLINE void multiply_directly(
    DirectTile& tile, float* out) {
  Vector sums[kRows * kVectors];
  HWY_UNROLL(24)
  for (Index i = 0; i < kRows * kVectors; ++i)
    sums[i] = tile.continues
                  ? hn::LoadU(kTag, out + i / kVectors * kPanelCols + i % kVectors * kLanes)
                  : all(0);
  const float* a = tile.a;
  const float* b = tile.b;
  const Index a_row = tile.a_row;
  const Index b_row = tile.b_row;
  for (Index left = tile.depth; left > 0; left -= kStepsAFetch) {
    tile.next.fetch();
    const float* const end = a + std::min(left, kStepsAFetch);
    do {
      HWY_UNROLL(24)
      for (Index i = 0; i < kRows * kVectors; ++i)
        sums[i] = hn::MulAdd(all(a[i / kVectors * a_row]),
                             hn::LoadU(kTag, b + i % kVectors * kLanes), sums[i]);
      b += b_row;
    } while (++a != end);
  }
  HWY_UNROLL(24)
  for (Index i = 0; i < kRows * kVectors; ++i)
    hn::Store(sums[i], kTag, out + i / kVectors * kPanelCols + i % kVectors * kLanes);
}

template <std::size_t... kRows>
constexpr auto direct_tiles(std::index_sequence<kRows...> /*rows*/) {
  return std::array{&multiply_directly<kRows + 1, kPanelVectors>...};
}

// For a `b` of whole panels whose rows are contiguous: a few of its rows at a time meet all the
// sums.
inline void multiply_few_by_rows(const Multiplication& job) {
  static constexpr auto kTiles = direct_tiles(std::make_index_sequence<kTileRows>());
  constexpr Index kSlice = 32;
  constexpr Index kWidth = 1536;
  float* const sums = thread_panels();
  const ConstMatrixRef& b = job.b;
  const Index m = job.out.rows;
  const Index tiles_down = ceil_div(m, kTileRows);
  const auto slice = [&](Index k, Index col) {
    return b.block(k, col, std::min(kSlice, b.rows - k), std::min(kWidth, b.cols - col));
  };
  for (Index first = 0; first < b.cols; first += kWidth) {
    for (Index k = 0; k < b.rows; k += kSlice) {
      const ConstMatrixRef part = slice(k, first);
      const Index calls = part.cols / kPanelCols * tiles_down * ceil_div(part.rows, kStepsAFetch);
      DirectTile tile{.a_row = job.a.row_stride,
                      .b_row = b.row_stride,
                      .depth = part.rows,
                      .continues = k % kBlockDepth != 0};
      const bool is_last = k + kSlice >= b.rows;
      if (!is_last) tile.next = Fetcher(slice(k + kSlice, first), calls);
      if (is_last && first + kWidth < b.cols) tile.next = Fetcher(slice(0, first + kWidth), calls);
      for (Index col = 0; col < part.cols; col += kPanelCols) {
        tile.b = part.row(0) + col;
        for (Index row = 0, rows = 0, left = tiles_down; left > 0; row += rows, --left) {
          rows = ceil_div(m - row, left);
          tile.a = job.a.row(row) + k;
          float* const own = sums + col * m + row * kPanelCols;
          kTiles[rows - 1](tile, own);
          if (!is_last && (k + kSlice) % kBlockDepth != 0) continue;
          const bool is_first = k < kBlockDepth;
          finish_tile(own, job.out.block(row, first + col, rows, kPanelCols),
                      is_first && job.bias != nullptr ? job.bias + first + col : nullptr, job.scale,
                      job.accumulate || !is_first);
        }
      }
    }
  }
}

// For a `b` whose columns are contiguous, the factors change places: `a` is the one that is copied,
// to a panel `kVectors` wide.
template <Index kVectors>
void multiply_few_by_columns(const Multiplication& job) {
  constexpr Index kTogether = 2 * kTileRows / kVectors;
  constexpr Index kWidth = kVectors * kLanes;
  float* const panel = thread_panels();
  pack<false>(job.a.transposed(), panel);
  const ConstMatrixRef b = job.b.transposed();
  HWY_ALIGN float sums[kTogether * kPanelCols];
  HWY_ALIGN float totals[kTogether * kWidth];
  for (Index next = 0; next < b.rows; next += kTogether) {
    // The last tile goes over some columns again, so that it too is whole.
    const Index col = std::min(next, b.rows - kTogether);
    Tile tile{.a_row = b.row_stride, .a_step = 1};
    if (const Index ahead = col + 2 * kTogether; ahead < b.rows)
      tile.next_b = Fetcher(b.row_range(ahead, std::min(kTogether, b.rows - ahead)),
                            ceil_div(b.cols, kStepsAFetch));
    for (Index k = 0; k < b.cols; k += kBlockDepth) {
      tile.a = b.row(col) + k;
      tile.panel = panel + k * kWidth;
      tile.depth = std::min(kBlockDepth, b.cols - k);
      check_corners(tile, kTogether);
      multiply_tile<false, kTogether, kVectors>(tile, sums);
      for (Index i = 0; i < kTogether * kVectors; ++i) {
        const Vector so_far = k > 0 ? hn::Load(kTag, totals + i * kLanes)
                                    : all(job.bias != nullptr ? job.bias[col + i / kVectors] : 0);
        hn::Store(hn::Add(hn::Load(kTag, sums + i / kVectors * kPanelCols + i % kVectors * kLanes),
                          so_far),
                  kTag, totals + i * kLanes);
      }
    }
    for (Index row = 0; row < job.out.rows; ++row) {
      for (Index i = 0; i < kTogether; ++i) job.out.row(row)[col + i] = totals[i * kWidth + row];
    }
  }
}

// Returns whether the product was of a kind that these can do.
inline bool multiply_few(const Multiplication& job) {
  const Index rows = job.out.rows;
  if (rows > kFewRows || job.b.type != DType::F32 || job.a.col_stride != 1) return false;
  if (job.b.col_stride == 1) {
    if (job.b.cols % kPanelCols != 0) return false;
    multiply_few_by_rows(job);
    return true;
  }
  const Index vectors = ceil_div(rows, kLanes);
  // With most of the lanes idle, the copy would be quicker.
  const bool fills_lanes = vectors == 1 ? rows > 4 : vectors == 2 && 2 * rows > 3 * kLanes;
  if (!fills_lanes || job.accumulate || job.scale != 1 || job.b.cols < 2 * kTileRows ||
      job.b.rows * vectors * kLanes > kBlockDepth * kBlockCols)
    return false;
  vectors == 1 ? multiply_few_by_columns<1>(job) : multiply_few_by_columns<2>(job);
  return true;
}

}  // namespace residua::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
