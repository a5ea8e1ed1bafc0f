#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "engine/compute/cpu/kernels.h"
#include "engine/compute/cpu/simd.h"
#include "engine/compute/levels.h"
#include "engine/compute/parallel.h"

// The compiler vectorises these loops itself, once for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/compute/cpu/survey.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace residua::cpu::HWY_NAMESPACE {
namespace {

// So few that their counts stay in the cache while the tokens go by.
constexpr Index kUnitBlock = 32;
// So few that a window's activations stay in the cache.
constexpr Index kSketchBlock = 512;

template <class T>
using Lanes = std::array<T, kUnitBlock>;

// The model's weights have pushed the sums out of the cache since the last window.
void prefetch(const float* values, Index count) {
  for (Index i = 0; i < count; i += 16) __builtin_prefetch(values + i, 0, 2);
}

void count_block(const ops::Survey& op, Index first, Index count) {
  Lanes<float> x{};
  Lanes<float> above{};
  Lanes<float> below{};
  Lanes<std::int32_t> bar{};
  Lanes<std::int32_t> salts{};
  Lanes<std::int32_t> bins{};
  Lanes<std::int32_t> bits{};
  const auto set_sieve = [&](Index i, const levels::Sieve& sieve) {
    above[i] = sieve.above;
    below[i] = sieve.below;
    bar[i] = sieve.priority;
  };
  const float* const bars = op.bars.row(first);
  for (Index i = 0; i < kUnitBlock; ++i) {
    bits[i] = 1 << i;
    salts[i] = levels::salt_of(op.first_unit + first + i);
    set_sieve(i, i < count ? levels::sieve_of(bars + i * op.bars.row_stride) : levels::Sieve{});
  }
  float* const counts = op.counts.row(first);
  const Index stride = op.counts.row_stride;
  float* const wanted = op.wanted.data + first;
  std::fill_n(wanted, count, 0.0F);
  for (Index i = 0; i < count; ++i) prefetch(counts + i * stride, levels::kBins);
  for (Index row = 0; row < op.x.rows; ++row) {
    const float* const values = op.x.row(row) + first;
    count == kUnitBlock ? std::memcpy(x.data(), values, sizeof x)
                        : std::memcpy(x.data(), values, count * 4);
    prefetch(op.x.row(std::min(row + 4, op.x.rows - 1)) + first, count);
    const std::int32_t priority = op.priorities[row];
    std::int32_t any = 0;
#pragma omp simd reduction(| : any)
    for (Index i = 0; i < kUnitBlock; ++i) {
      bins[i] = levels::bin_of(x[i]);
      any |= -levels::Sieve{above[i], below[i], bar[i]}.passes(x[i], priority ^ salts[i]) & bits[i];
    }
    HWY_UNROLL(8)
    for (Index i = 0; i < count; ++i) counts[i * stride + bins[i]] += 1;
    for (auto left = static_cast<std::uint32_t>(any); left != 0; left &= left - 1) {
      const int i = std::countr_zero(left);
      if (!levels::clears(bars + i * op.bars.row_stride, x[i], priority ^ salts[i])) continue;
      wanted[i] = 1;
      set_sieve(i, {});
    }
  }
}

void sketch_block(const ops::Survey& op, Index first, Index count) {
  const Simd& vectors = simd();
  const Index each = std::ssize(op.buckets) / op.x.rows;
  // Bucket by bucket, so that each row of the sketch comes from memory once, and in order.
  std::vector<std::pair<std::int32_t, Index>> order(op.buckets.size());
  for (Index i = 0; i < std::ssize(order); ++i)
    order[i] = {std::max(op.buckets[i], ~op.buckets[i]), i};
  std::ranges::sort(order);
  for (Index i = 0; i < std::ssize(order); ++i) {
    const auto [bucket, entry] = order[i];
    if (i + 1 < std::ssize(order) && order[i + 1].first != bucket)
      prefetch(op.sketch.row(order[i + 1].first) + first, count);
    vectors.combine(op.x.row(entry / each) + first, op.buckets[entry] < 0 ? -1 : 1, true,
                    op.sketch.row(bucket) + first, count);
  }
}

}  // namespace

void survey_here(const ops::Survey& op, int threads) {
  const Index units = op.x.cols;
  const Index sketches = ceil_div(units, kSketchBlock);
  parallel_for(sketches + ceil_div(units, kUnitBlock), threads, [&](Index job) {
    const bool sketching = job < sketches;
    const Index size = sketching ? kSketchBlock : kUnitBlock;
    const Index first = (sketching ? job : job - sketches) * size;
    (sketching ? sketch_block : count_block)(op, first, std::min(size, units - first));
  });
}

}  // namespace residua::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace residua::cpu {

HWY_EXPORT(survey_here);

void survey(const ops::Survey& op, int threads) { HWY_DYNAMIC_DISPATCH(survey_here)(op, threads); }

}  // namespace residua::cpu
#endif
