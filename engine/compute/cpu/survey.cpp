// A block of units is copied out of the activations once, and all else then happens in the cache.

#include "engine/compute/cpu/survey.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include "engine/compute/cpu/kernels.h"
#include "engine/compute/levels.h"
#include "engine/compute/parallel.h"

// Highway includes this file again for each instruction set, so the order here is fixed.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/compute/cpu/survey.cpp"
#include <hwy/foreach_target.h>
#include "engine/compute/cpu/panels-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace residua::cpu::HWY_NAMESPACE {
namespace {

constexpr Index kUnitBlock = 64;
constexpr Index kBlockVectors = kUnitBlock / kLanes;
constexpr hn::RebindToSigned<Tag> kIntegers;

// `levels::clears`, for a vector of values at a time.
class Bars {
 public:
  HWY_INLINE Bars(const float* bars, std::int32_t salt) : salt_(salt) {
    std::copy_n(bars, levels::kBars, bars_.begin());
  }

  void ignore_peak() { bars_[levels::kPeakBar] = NAN; }

  /// One bit for each of the `count` values.
  HWY_INLINE std::uint32_t cleared(const float* x, const std::int32_t* priorities,
                                   Index count) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    using namespace levels;
    const Vector values = load(x, count);
    const Vector drawn = hn::ConvertTo(
        kTag,
        hn::Xor(hn::BitCast(kIntegers, load(reinterpret_cast<const float*>(priorities), count)),
                hn::Set(kIntegers, salt_)));
    const Vector size = hn::Abs(values);
    const auto positive = hn::Gt(values, all(0));
    const auto level = hn::IndicesFromVec(
        kTag,
        hn::And(hn::ShiftRight<22>(hn::BitCast(kIntegers, size)), hn::Set(kIntegers, kKept - 1)));
    const Vector bar = hn::IfThenElse(
        positive, hn::TableLookupLanes(hn::LoadU(kTag, &bars_[kPositiveBars + 1]), level),
        hn::TableLookupLanes(hn::LoadU(kTag, &bars_[kNegativeBars + 1]), level));
    const Vector least =
        hn::IfThenElse(positive, all(bars_[kPositiveBars]), all(bars_[kNegativeBars]));
    const auto silent = hn::And(hn::Le(drawn, all(bars_[kSilentBar])), hn::Le(values, all(0)));
    const auto sampled = hn::Or(hn::And(hn::Le(drawn, bar), hn::Ge(size, least)),
                                hn::Ge(size, hn::Mul(least, all(kKeptRatio))));
    const auto any = hn::Or(hn::Ge(values, all(bars_[kPeakBar])), hn::Or(silent, sampled));
    std::array<std::uint8_t, 8> bytes{};
    hn::StoreMaskBits(kTag, any, bytes.data());
    return (bytes[0] | bytes[1] << 8) & ((1U << count) - 1);
#else
    std::uint32_t bits = 0;
    for (Index i = 0; i < count; ++i)
      bits |= levels::clears(bars_.data(), x[i], priorities[i] ^ salt_) ? 1U << i : 0;
    return bits;
#endif
  }

 private:
  std::array<float, levels::kBars + kLanes> bars_{};  // with room to load a whole vector
  std::int32_t salt_;
};

// Neighbouring tokens go to separate tallies, so that a run of one bin does not wait on itself.
class Histogram {
 public:
  HWY_INLINE void add(const float* x, Index n) {
    using namespace levels;
    HWY_ALIGN std::int32_t cells[kStretch];
    const auto tally = hn::Mul(hn::And(hn::Iota(kIntegers, 0), hn::Set(kIntegers, kTallies - 1)),
                               hn::Set(kIntegers, kStride));
    for (Index first = 0; first < n; first += kStretch) {
      const Index length = std::min(kStretch, n - first);
      each_vector(length, [&](Index i, Index count) HWY_ATTR {
        const Vector values = load(x + first + i, count);
        const auto size = hn::ShiftRight<21>(hn::BitCast(kIntegers, hn::Abs(values)));
        const auto step =
            hn::Min(hn::Max(hn::Sub(size, hn::Set(kIntegers, kBinsBelow)), hn::Zero(kIntegers)),
                    hn::Set(kIntegers, kSideBins - 1));
        const auto from_middle =
            hn::IfThenElse(hn::RebindMask(kIntegers, hn::Gt(values, all(0))), step, hn::Not(step));
        hn::Store(hn::Add(from_middle, hn::Add(tally, hn::Set(kIntegers, kSideBins))), kIntegers,
                  cells + i);
      });
      HWY_UNROLL(8)
      for (Index i = 0; i < length; ++i) ++tallies_[cells[i]];
    }
  }

  HWY_INLINE void add_to(float* counts) const {
    each_vector(levels::kBins, [&](Index bin, Index count) HWY_ATTR {
      auto sum = hn::Zero(kIntegers);
      for (Index tally = 0; tally < kTallies; ++tally)
        sum = hn::Add(sum, hn::LoadU(kIntegers, &tallies_[tally * kStride + bin]));
      store(hn::Add(load(counts + bin, count), hn::ConvertTo(kTag, sum)), counts + bin, count);
    });
  }

 private:
  static constexpr Index kStretch = 128;
  static constexpr std::int32_t kTallies = 2;
  static constexpr std::int32_t kStride = 240;

  std::array<std::int32_t, std::size_t{kTallies} * kStride> tallies_{};
};

// The model's weights push everything else out of the cache between one batch and the next.
HWY_INLINE void prefetch(const float* values, Index count) {
  for (Index i = 0; i < count; i += 16) __builtin_prefetch(values + i, 0, 2);
}

// `block` gets `kUnitBlock` columns, padded with zeros.
void copy_block(const ConstMatrixRef& x, const MatrixRef& block) {
  for (Index row = 0; row < x.rows; ++row) {
    prefetch(x.row(std::min(row + 12, x.rows - 1)), x.cols);
    for (Index col = 0; col < kUnitBlock; col += kLanes)
      hn::StoreU(col < x.cols ? load(x.row(row) + col, x.cols - col) : all(0), kTag,
                 block.row(row) + col);
  }
}

void sketch_block(const ops::Survey& op, const MatrixRef& block, const MatrixRef& sketch) {
  for (Index i = 0; i < sketch.rows; ++i) {
    prefetch(sketch.row(std::min(i + 6, sketch.rows - 1)), sketch.cols);
    Vector sums[kBlockVectors];
    for (Vector& sum : sums) sum = all(0);
    for (Index term = op.term_starts[i]; term < op.term_starts[i + 1]; ++term) {
      const std::int32_t row = op.terms[term];
      const Vector sign = all(static_cast<float>(row >> 31 | 1));
      const float* const values = block.row(row ^ row >> 31);
      HWY_UNROLL(8)
      for (Index j = 0; j < kBlockVectors; ++j)
        sums[j] = hn::MulAdd(sign, hn::LoadU(kTag, values + j * kLanes), sums[j]);
    }
    float* const out = sketch.row(i);
    each_vector(sketch.cols, [&](Index col, Index count) HWY_ATTR {
      store(hn::Add(load(out + col, count), sums[col / kLanes]), out + col, count);
    });
  }
}

// `columns` gets `kLanes` of the block's columns as its rows.
void transpose_part(const MatrixRef& block, Index first, const MatrixRef& columns) {
  for (Index row = 0; row < block.rows; row += kLanes) {
    Vector square[kLanes];
    HWY_UNROLL(16)
    for (Index i = 0; i < kLanes; ++i)
      square[i] = hn::LoadU(kTag, block.row(std::min(row + i, block.rows - 1)) + first);
    transpose(square);
    HWY_UNROLL(16)
    for (Index i = 0; i < kLanes; ++i) hn::StoreU(square[i], kTag, columns.row(i) + row);
  }
}

// Marks the windows that the unit wants with a place of 0, and returns their total length.
Index survey_unit(const ops::Survey& op, Index unit, const float* column) {
  const Bars bars(op.bars.row(unit), levels::salt_of(op.first_unit + unit));
  Histogram histogram;
  prefetch(op.counts.row(unit), levels::kBins);
  Index* place = op.places + unit * std::ssize(op.windows);
  Index wanted = 0;
  for (const ops::SurveyWindow& window : op.windows) {
    const float* const x = column + window.counted;
    histogram.add(x, window.end - window.counted);
    std::uint32_t cleared = 0;
    each_vector(window.end - window.counted, [&](Index i, Index count) HWY_ATTR {
      cleared |= bars.cleared(x + i, &op.priorities[window.counted + i], count);
    });
    *place++ = cleared != 0 ? 0 : -1;
    wanted += cleared != 0 ? window.end - window.first : 0;
  }
  histogram.add_to(op.counts.row(unit));
  return wanted;
}

void copy_wanted(const ops::Survey& op, Index unit, const float* column, Index& next) {
  Index* place = op.places + unit * std::ssize(op.windows);
  for (const ops::SurveyWindow& window : op.windows) {
    if (*place == 0) {
      *place = next;
      std::copy(column + window.first, column + window.end, op.copies + next);
      next += window.end - window.first;
    }
    ++place;
  }
}

void survey_block(const ops::Survey& op, Index first, Index count) {
  const Index rows = op.x.rows;
  // The extra vector keeps the columns from all sharing the same sets of the cache.
  const Index padded = (ceil_div(rows, kLanes) + 1) * kLanes;
  float* const scratch = thread_scratch(1, rows * kUnitBlock + kLanes * padded).data;
  const MatrixRef block{scratch, rows, kUnitBlock, kUnitBlock};
  const MatrixRef columns{scratch + rows * kUnitBlock, kLanes, rows, padded};
  copy_block(op.x.col_range(first, count), block);
  sketch_block(op, block, op.sketch.col_range(first, count));
  for (Index col = 0; col < count; col += kLanes) {
    transpose_part(block, col, columns);
    const Index units = std::min(kLanes, count - col);
    Index wanted = 0;
    for (Index i = 0; i < units; ++i) wanted += survey_unit(op, first + col + i, columns.row(i));
    Index next = std::atomic_ref(*op.copied).fetch_add(wanted);
    for (Index i = 0; i < units; ++i) copy_wanted(op, first + col + i, columns.row(i), next);
  }
}

}  // namespace

void survey_here(const ops::Survey& op, int threads) {
  parallel_for(ceil_div(op.x.cols, kUnitBlock), threads, [&](Index job) {
    survey_block(op, job * kUnitBlock, std::min(kUnitBlock, op.x.cols - job * kUnitBlock));
  });
}

Clearing find_clearing_here(const float* unit_bars, std::span<const float> x,
                            const std::int32_t* priorities, std::int32_t salt,
                            std::int32_t* positions) {
  Bars bars(unit_bars, salt);
  bars.ignore_peak();
  Clearing found;
  Vector largest = all(-INFINITY);
  each_vector(std::ssize(x), [&](Index i, Index count) HWY_ATTR {
    const Vector values = load(&x[i], count, -INFINITY);
    largest = hn::IfThenElse(hn::Gt(values, largest), values, largest);
    for (std::uint32_t left = bars.cleared(&x[i], priorities + i, count); left != 0;
         left &= left - 1)
      positions[found.samples++] = static_cast<std::int32_t>(i) + std::countr_zero(left);
  });
  const Vector peak = hn::MaxOfLanes(kTag, largest);
  if (hn::GetLane(peak) < unit_bars[levels::kPeakBar]) return found;
  for (Index i = 0; i < std::ssize(x) && found.peak < 0; i += kLanes) {
    const Index lane = hn::FindFirstTrue(kTag, hn::Eq(load(&x[i], std::ssize(x) - i, NAN), peak));
    if (lane >= 0) found.peak = i + lane;
  }
  return found;
}

Extremes extremes_here(std::span<const float> x, Extremes so_far) {
  Vector least = all(so_far.least);
  Vector most = all(so_far.most);
  each_vector(std::ssize(x), [&](Index i, Index count) HWY_ATTR {
    const Vector values = load(&x[i], count);
    const Vector finite = hn::IfThenElseZero(hn::Lt(hn::Abs(values), all(INFINITY)), values);
    least = hn::Min(least, finite);
    most = hn::Max(most, finite);
  });
  return {hn::GetLane(hn::MinOfLanes(kTag, least)), hn::GetLane(hn::MaxOfLanes(kTag, most))};
}

void round_to_steps_here(std::span<const float> x, float factor, int centre, std::int16_t* steps) {
  const hn::Rebind<std::int16_t, Tag> narrow;
  each_vector(std::ssize(x), [&](Index i, Index count) HWY_ATTR {
    const Vector exact =
        hn::MulSub(load(&x[i], count), all(factor), all(static_cast<float>(centre)));
    const auto fits = hn::Le(hn::Abs(exact), all(-kNotANumber));
    const Vector kept =
        hn::IfThenElse(fits, hn::Max(exact, all(kNotANumber + 1)), all(kNotANumber));
    const auto rounded = hn::DemoteTo(narrow, hn::NearestInt(kept));
    if (count == kLanes) return hn::StoreU(rounded, narrow, steps + i);
    std::int16_t last[kLanes];
    hn::StoreU(rounded, narrow, last);
    std::copy_n(last, count, steps + i);
  });
}

}  // namespace residua::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace residua::cpu {

HWY_EXPORT(survey_here);
HWY_EXPORT(find_clearing_here);
HWY_EXPORT(extremes_here);
HWY_EXPORT(round_to_steps_here);

void survey(const ops::Survey& op, int threads) { HWY_DYNAMIC_DISPATCH(survey_here)(op, threads); }

Clearing find_clearing(const float* bars, std::span<const float> x, const std::int32_t* priorities,
                       std::int32_t salt, std::int32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(find_clearing_here)(bars, x, priorities, salt, positions);
}

Extremes extremes_of(std::span<const float> x, Extremes so_far) {
  return HWY_DYNAMIC_DISPATCH(extremes_here)(x, so_far);
}

void round_to_steps(std::span<const float> x, float factor, int centre, std::int16_t* steps) {
  HWY_DYNAMIC_DISPATCH(round_to_steps_here)(x, factor, centre, steps);
}

}  // namespace residua::cpu
#endif
