#include "engine/compute/cpu/simd.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numbers>

// Highway includes this file again for each instruction set, so the order here is fixed.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/compute/cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include "engine/compute/cpu/panels-inl.h"
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace residua::cpu::HWY_NAMESPACE {
namespace {

constexpr float kLowest = std::numeric_limits<float>::lowest();

HWY_INLINE float total(Vector value) { return hn::GetLane(hn::SumOfLanes(kTag, value)); }

// Exactly zero below -80: that covers minus infinity, and keeps slow subnormals out of patterns.
HWY_INLINE Vector exponential(Vector x) {
  const Vector capped = hn::IfThenElse(hn::Gt(x, all(80)), all(80), x);
  // Adding this rounds x / ln 2, and leaves the exponent of that power of two in the lowest bits.
  const Vector rounder = all(0x1.8p23F + 127);
  const Vector rounded = hn::MulAdd(capped, all(std::numbers::log2e_v<float>), rounder);
  const Vector whole = hn::Sub(rounded, rounder);
  // ln 2 in two parts, the first so short that its product is exact.
  constexpr double kShort = 0x1.63p-1;
  const Vector rest = hn::NegMulAdd(whole, all(static_cast<float>(std::numbers::ln2 - kShort)),
                                    hn::NegMulAdd(whole, all(kShort), capped));
  Vector series = all(1.0F / 5040);
  HWY_UNROLL(7)
  for (const float term : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    series = hn::MulAdd(series, rest, all(term));
  const Vector power =
      hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), rounded)));
  return hn::IfThenZeroElse(hn::Lt(x, all(-80)), hn::Mul(series, power));
}

HWY_INLINE Vector times_sigmoid(Vector x, Vector of) {
  return hn::Div(x, hn::Add(all(1), exponential(hn::Neg(of))));
}

// (1 + tanh u) / 2 is the sigmoid of 2u, which does not cancel for negative x.
constexpr float kGeluLinear = 1.5957691216F;  // 2 sqrt(2 / pi)
constexpr float kGeluCubic = kGeluLinear * 0.044715F;

HWY_INLINE Vector gelu_argument(Vector x) {
  return hn::Mul(x, hn::MulAdd(hn::Mul(x, x), all(kGeluCubic), all(kGeluLinear)));
}

HWY_INLINE Vector gelu_tanh(Vector x) { return times_sigmoid(x, gelu_argument(x)); }

HWY_INLINE Vector bell(Vector x) { return exponential(hn::Mul(hn::Mul(x, x), all(-0.5F))); }

// The normal distribution function, given `bell(x)`. Its erfc is Abramowitz and Stegun's formula
// 7.1.26, whose error is at most 1.5e-7.
HWY_INLINE Vector normal_below(Vector x, Vector height) {
  const Vector z = hn::Mul(hn::Abs(x), all(0.70710678F));
  const Vector t = hn::Div(all(1), hn::MulAdd(z, all(0.3275911F), all(1)));
  Vector series = hn::MulAdd(t, all(1.061405429F), all(-1.453152027F));
  series = hn::MulAdd(t, series, all(1.421413741F));
  series = hn::MulAdd(t, series, all(-0.284496736F));
  series = hn::MulAdd(t, series, all(0.254829592F));
  const Vector erfc = hn::Mul(hn::Mul(t, series), height);
  const Vector tail = hn::Mul(all(0.5F), erfc);
  return hn::IfThenElse(hn::Lt(x, all(0)), tail, hn::Sub(all(1), tail));
}

HWY_INLINE Vector gelu_erf(Vector x) { return hn::Mul(x, normal_below(x, bell(x))); }

template <class Half>
void widen_from(const Half* x, float* out, Index n) {
  each_vector(n, [&](Index i, Index count) HWY_ATTR { store(load(x + i, count), out + i, count); });
}

void widen(const void* x, DType type, float* out, Index n) {
  if (type == DType::F16) {
    widen_from(static_cast<const hwy::float16_t*>(x), out, n);
  } else if (type == DType::BF16) {
    widen_from(static_cast<const hwy::bfloat16_t*>(x), out, n);
  } else {
    std::memcpy(out, x, n * sizeof(float));
  }
}

void combine(const float* x, float scale, bool accumulate, float* out, Index n) {
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    const Vector term = hn::Mul(load(x + i, count), all(scale));
    store(accumulate ? hn::Add(term, load(out + i, count)) : term, out + i, count);
  });
}

void multiply(const float* x, float* out, Index n) {
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    store(hn::Mul(load(x + i, count), load(out + i, count)), out + i, count);
  });
}

void keep_larger(const float* x, float* out, Index n) {
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    store(hn::Max(load(x + i, count), load(out + i, count)), out + i, count);
  });
}

void standardize(const float* x, float shift, float factor, float* out, Index n) {
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    store(hn::Mul(hn::Sub(load(x + i, count), all(shift)), all(factor)), out + i, count);
  });
}

float max(const float* x, Index n) {
  Vector largest = all(kLowest);
  each_vector(n, [&](Index i, Index count)
                     HWY_ATTR { largest = hn::Max(largest, load(x + i, count, kLowest)); });
  return hn::GetLane(hn::MaxOfLanes(kTag, largest));
}

float sum(const float* x, Index n) {
  Vector sums = all(0);
  each_vector(n, [&](Index i, Index count) HWY_ATTR { sums = hn::Add(sums, load(x + i, count)); });
  return total(sums);
}

float sum_squares(const float* x, float shift, Index n) {
  Vector sums = all(0);
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    const Vector centred = hn::Sub(load(x + i, count, shift), all(shift));
    sums = hn::MulAdd(centred, centred, sums);
  });
  return total(sums);
}

// Summed in blocks: over a whole vocabulary, one float32 sum would drop the small terms.
float sum_exp(const float* x, float shift, Index n) {
  constexpr Index kBlock = 256;
  double whole = 0;
  for (Index first = 0; first < n; first += kBlock) {
    const Index end = std::min(n, first + kBlock);
    Vector sums = all(0);
    for (Index i = first; i < end; i += kLanes) {
      sums = hn::Add(sums, exponential(hn::Sub(load(x + i, end - i, kLowest), all(shift))));
    }
    whole += total(sums);
  }
  return static_cast<float>(whole);
}

void softmax(const float* x, float* out, Index n) {
  const Vector largest = all(max(x, n));
  Vector sums = all(0);
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    const Vector power = exponential(hn::Sub(load(x + i, count, kLowest), largest));
    sums = hn::Add(sums, power);
    store(power, out + i, count);
  });
  standardize(out, 0, 1 / total(sums), out, n);
}

template <ops::Activation kKind>
void activate_as(float shift, float scale, const float* x, float* out, Index n) {
  using enum ops::Activation;
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    Vector v = load(x + i, count);
    if constexpr (kKind == Gelu) v = gelu_erf(v);
    if constexpr (kKind == GeluTanh) v = gelu_tanh(v);
    if constexpr (kKind == Relu) v = hn::IfThenZeroElse(hn::Lt(v, all(0)), v);
    if constexpr (kKind == Silu) v = times_sigmoid(v, v);
    if constexpr (kKind == Solu) {
      v = hn::Mul(v, hn::Div(exponential(hn::Sub(v, all(shift))), all(scale)));
    }
    if constexpr (kKind == SoftCap) {
      v = hn::IfThenElse(hn::IsNaN(v), v,
                         hn::Mul(all(scale), hn::Tanh(kTag, hn::Div(v, all(scale)))));
    }
    store(v, out + i, count);
  });
}

void activate(ops::Activation kind, float cap, const float* x, float* out, Index n) {
  using enum ops::Activation;
  switch (kind) {
    case Gelu:
      return activate_as<Gelu>(0, 0, x, out, n);
    case GeluTanh:
      return activate_as<GeluTanh>(0, 0, x, out, n);
    case Relu:
      return activate_as<Relu>(0, 0, x, out, n);
    case Silu:
      return activate_as<Silu>(0, 0, x, out, n);
    case SoftCap:
      return activate_as<SoftCap>(0, cap, x, out, n);
    case Solu: {
      const float largest = max(x, n);
      return activate_as<Solu>(largest, sum_exp(x, largest, n), x, out, n);
    }
  }
}

float exponentiate(float* x, float shift, Index n) {
  Vector sums = all(0);
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    const Vector power = exponential(hn::Sub(load(x + i, count, kLowest), all(shift)));
    sums = hn::Add(sums, power);
    store(power, x + i, count);
  });
  return total(sums);
}

void softmax_gradient(const float* shares, float* d, Index n) {
  Vector sums = all(0);
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    sums = hn::MulAdd(load(shares + i, count), load(d + i, count), sums);
  });
  const Vector mean = all(total(sums));
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    store(hn::Mul(load(shares + i, count), hn::Sub(load(d + i, count), mean)), d + i, count);
  });
}

void solu_gradient(const float* x, const float* shares, float* d, Index n) {
  Vector sums = all(0);
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    sums = hn::Add(
        sums, hn::Mul(hn::Mul(load(x + i, count), load(shares + i, count)), load(d + i, count)));
  });
  const Vector shared = all(total(sums));
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    const Vector own = hn::MulSub(load(d + i, count), hn::Add(all(1), load(x + i, count)), shared);
    store(hn::Mul(load(shares + i, count), own), d + i, count);
  });
}

float dot(const float* a, const float* b, Index n) {
  Vector sums = all(0);
  each_vector(n, [&](Index i, Index count)
                     HWY_ATTR { sums = hn::MulAdd(load(a + i, count), load(b + i, count), sums); });
  return total(sums);
}

// Every activation but the soft cap is x g(x). Its frozen slope is g, and its true one g + x g'.
template <ops::Activation kKind>
HWY_INLINE Vector slope_of(Vector x, float cap, bool frozen) {
  using enum ops::Activation;
  if constexpr (kKind == Gelu) {
    const Vector height = bell(x);
    const Vector share = normal_below(x, height);
    return frozen ? share : hn::MulAdd(hn::Mul(x, all(0.39894228F)), height, share);
  } else if constexpr (kKind == Relu) {
    return hn::IfThenElseZero(hn::Gt(x, all(0)), all(1));
  } else if constexpr (kKind == SoftCap) {
    const Vector u = hn::Div(x, all(cap));
    const Vector t = hn::Tanh(kTag, u);
    return frozen ? hn::IfThenElse(hn::Lt(hn::Abs(u), all(1e-3F)), all(1), hn::Div(t, u))
                  : hn::NegMulAdd(t, t, all(1));
  } else {
    const Vector share = times_sigmoid(all(1), kKind == Silu ? x : gelu_argument(x));
    const Vector inner =
        kKind == Silu
            ? x
            : hn::Mul(x, hn::MulAdd(hn::Mul(x, x), all(3 * kGeluCubic), all(kGeluLinear)));
    return frozen ? share : hn::MulAdd(hn::Mul(share, hn::Sub(all(1), share)), inner, share);
  }
}

template <ops::Activation kKind>
void activate_gradient_as(float cap, bool frozen, const float* x, float* d, Index n) {
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    const Vector slope = slope_of<kKind>(load(x + i, count), cap, frozen);
    store(hn::Mul(load(d + i, count), slope), d + i, count);
  });
}

void activate_gradient(ops::Activation kind, float cap, bool frozen, const float* x, float* d,
                       Index n) {
  using enum ops::Activation;
  if (kind == Gelu) activate_gradient_as<Gelu>(cap, frozen, x, d, n);
  if (kind == GeluTanh) activate_gradient_as<GeluTanh>(cap, frozen, x, d, n);
  if (kind == Relu) activate_gradient_as<Relu>(cap, frozen, x, d, n);
  if (kind == Silu) activate_gradient_as<Silu>(cap, frozen, x, d, n);
  if (kind == SoftCap) activate_gradient_as<SoftCap>(cap, frozen, x, d, n);
}

float norm_gradient(const NormRow& given, Index n) {
  // A copy, which no store can be taken to change.
  const NormRow row = given;
  Vector sums = all(0);
  Vector products = all(0);
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    const Vector d = load(row.d_out + i, count);
    const Vector along = hn::Mul(d, load(row.unit + i, count));
    sums = hn::MulAdd(d, load(row.gain + i, count), sums);
    products = hn::MulAdd(along, load(row.gain + i, count), products);
    if (row.d_gain == nullptr) return;
    store(hn::Add(load(row.d_gain + i, count), along), row.d_gain + i, count);
    store(hn::Add(load(row.d_bias + i, count), d), row.d_bias + i, count);
  });
  const Vector mean = all(row.centres ? total(sums) / static_cast<float>(n) : 0);
  const Vector along = all(row.frozen ? 0 : total(products) / static_cast<float>(n));
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    const Vector d = hn::MulSub(load(row.d_out + i, count), load(row.gain + i, count), mean);
    const Vector own = hn::Mul(hn::NegMulAdd(load(row.unit + i, count), along, d), all(row.factor));
    store(row.accumulate ? hn::Add(own, load(row.d_x + i, count)) : own, row.d_x + i, count);
  });
  return -total(products) * row.factor;
}

void adamw(const ops::AdamSettings& settings, const float* gradient, float* weights, float* mean,
           float* square, Index n) {
  const ops::AdamSettings s = settings;
  // The moments of a token that has gone unseen would decay into slow subnormals.
  const auto flushed = [](Vector v) HWY_ATTR {
    return hn::IfThenZeroElse(hn::Lt(hn::Abs(v), all(1e-30F)), v);
  };
  each_vector(n, [&](Index i, Index count) HWY_ATTR {
    const Vector g = hn::Mul(load(gradient + i, count), all(s.gradient_scale));
    const Vector m =
        flushed(hn::MulAdd(all(s.beta1), load(mean + i, count), hn::Mul(all(1 - s.beta1), g)));
    const Vector v = flushed(hn::MulAdd(all(s.beta2), load(square + i, count),
                                        hn::Mul(all(1 - s.beta2), hn::Mul(g, g))));
    const Vector move = hn::Div(hn::Mul(all(s.rate), m), hn::Add(hn::Sqrt(v), all(s.epsilon)));
    store(m, mean + i, count);
    store(v, square + i, count);
    store(hn::MulSub(all(s.kept), load(weights + i, count), move), weights + i, count);
  });
}

}  // namespace

void combine_columns_here(const ConstMatrixRef& x, float scale, bool accumulate,
                          const MatrixRef& out) {
  constexpr Index kRows = 64;
  HWY_ALIGN float panel[kRows * kPanelCols];
  for (Index col = 0; col < x.cols; col += kPanelCols) {
    const Index cols = std::min(kPanelCols, x.cols - col);
    for (Index first = 0; first < x.rows; first += kRows) {
      const Index rows = std::min(kRows, x.rows - first);
      pack<false>(x.block(first, col, rows, cols), panel);
      for (Index i = 0; i < rows; ++i) {
        combine(panel + i * ceil_div(cols, kLanes) * kLanes, scale, accumulate,
                out.row(first + i) + col, cols);
      }
    }
  }
}

const Simd* loops() {
  static const Simd table{kLanes == 16 ? "AVX-512" : hwy::TargetName(HWY_TARGET),
                          widen,
                          combine,
                          multiply,
                          keep_larger,
                          standardize,
                          activate,
                          softmax,
                          max,
                          sum,
                          sum_squares,
                          sum_exp,
                          exponentiate,
                          dot,
                          softmax_gradient,
                          solu_gradient,
                          activate_gradient,
                          norm_gradient,
                          adamw};
  return &table;
}

}  // namespace residua::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace residua::cpu {

HWY_EXPORT(loops);
HWY_EXPORT(combine_columns_here);

void combine_columns(const ConstMatrixRef& x, float scale, bool accumulate, const MatrixRef& out) {
  HWY_DYNAMIC_DISPATCH(combine_columns_here)(x, scale, accumulate, out);
}

const Simd& simd() { return *HWY_DYNAMIC_DISPATCH(loops)(); }

}  // namespace residua::cpu
#endif
