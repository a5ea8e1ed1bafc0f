#include "engine/compute/check/reference_training.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace residua::check {
namespace {

using Values = std::vector<double>;

Values part_of(const ConstMatrixRef& x, Index row, Index first, Index n) {
  return {x.row(row) + first, x.row(row) + first + n};
}

double inner(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Values softmax_of(Values x) {
  const double largest = std::ranges::max(x);
  for (double& each : x) each = std::exp(each - largest);
  const double total = std::reduce(x.begin(), x.end());
  for (double& each : x) each /= total;
  return x;
}

Values solu_of(const Values& x) {
  Values out = softmax_of(x);
  std::ranges::transform(out, x, out.begin(), std::multiplies());
  return out;
}

// Returns the scale.
double standardize(Values& x, double epsilon, bool centres = true) {
  const auto n = static_cast<double>(x.size());
  const double mean = centres ? std::reduce(x.begin(), x.end()) / n : 0;
  for (double& each : x) each -= mean;
  const double scale = std::sqrt(inner(x, x) / n + epsilon);
  for (double& each : x) each /= scale;
  return scale;
}

// `slope(i, j, i == j)` is the derivative of output i by input j.
template <class Slope>
Values pulled_back(const Values& d_out, Slope slope) {
  Values d_in(d_out.size());
  for (std::size_t j = 0; j < d_out.size(); ++j) {
    for (std::size_t i = 0; i < d_out.size(); ++i)
      d_in[j] += d_out[i] * slope(i, j, i == j ? 1 : 0);
  }
  return d_in;
}

Values back_through_solu(const Values& x, const Values& d_out) {
  const Values p = softmax_of(x);
  return pulled_back(d_out, [&](auto i, auto j, double same) {
    return same * p[i] + x[i] * p[i] * (same - p[j]);
  });
}

void write(const Values& values, float* out) { std::ranges::copy(values, out); }

// One head of one sequence.
void head_by_definition(const ops::AttentionGradient& op, const ops::AttentionGradientRow& row,
                        Index head) {
  const Index n = row.q.rows;
  const Index start = row.k.rows - n;
  const auto at = [&](const ConstMatrixRef& x, Index i) {
    return part_of(x, i, head / (row.q.cols / x.cols) * op.d_head, op.d_head);
  };
  std::vector d_q(n, Values(op.d_head));
  std::vector d_k(start + n, Values(op.d_head));
  std::vector d_v = d_k;
  for (Index query = 0; query < n; ++query) {
    const Values q = at(row.q, query);
    const Values d_z = at(row.d_z, query);
    const Index end = start + query + 1;
    const Index first = op.window > 0 ? std::max<Index>(end - op.window, 0) : 0;
    Values scores(row.k.rows, -INFINITY);
    Values d_pattern(row.k.rows);
    for (Index key = first; key < end; ++key) {
      const double raw = op.scale * inner(q, at(row.k, key));
      scores[key] = op.cap > 0 ? op.cap * std::tanh(raw / op.cap) : raw;
      d_pattern[key] = inner(d_z, at(row.v, key));
    }
    const Values p = softmax_of(scores);
    const Values d_scores =
        pulled_back(d_pattern, [&](auto i, auto j, double same) { return p[i] * (same - p[j]); });
    if (row.d_pattern) write(d_pattern, row.d_pattern.row(head * n + query));
    if (row.d_scores) write(d_scores, row.d_scores.row(head * n + query));
    for (Index key = first; key < end; ++key) {
      const Values k = at(row.k, key);
      const double slope = op.scale * (op.cap > 0 ? 1 - std::pow(scores[key] / op.cap, 2) : 1);
      for (Index d = 0; d < op.d_head; ++d) {
        d_q[query][d] += slope * d_scores[key] * k[d];
        d_k[key][d] += slope * d_scores[key] * q[d];
        d_v[key][d] += p[key] * d_z[d];
      }
    }
  }
  for (Index i = 0; i < n; ++i) {
    write(d_v[start + i], row.d_v.row(i) + head * op.d_head);
    if (!row.d_q) continue;
    write(d_q[i], row.d_q.row(i) + head * op.d_head);
    write(d_k[start + i], row.d_k.row(i) + head * op.d_head);
  }
}

// `d_gain` and `d_bias` are added to.
void block_by_definition(const ops::NormalizeGradient& op, Index row, Index block, Values& d_gain,
                         Values& d_bias) {
  const Index n = op.x.cols / op.blocks;
  const Index first = block * n;
  const double centres = op.kind == ops::NormKind::Layer ? 1 : 0;
  const Values x = part_of(op.x, row, first, n);
  Values unit = op.after_solu ? solu_of(x) : x;
  const double scale = op.scale ? *op.scale.row(row * op.blocks + block)
                                : standardize(unit, op.epsilon, centres > 0);
  Values d = part_of(op.d_out, row, first, n);
  for (Index i = 0; i < n; ++i) {
    d_gain[first + i] += d[i] * unit[i];
    d_bias[first + i] += d[i];
    if (op.gain) d[i] *= op.gain.row(0)[first + i];
  }
  if (op.d_scale)
    *op.d_scale.row(row * op.blocks + block) = static_cast<float>(-inner(d, unit) / scale);
  d = pulled_back(d, [&](auto i, auto j, double same) {
    const double through_scale = op.frozen ? 0 : unit[i] * unit[j];
    return (same - (centres + through_scale) / static_cast<double>(n)) / scale;
  });
  if (op.after_solu) d = back_through_solu(x, d);
  for (Index i = 0; op.accumulate && i < n; ++i) d[i] += op.d_x.row(row)[first + i];
  write(d, op.d_x.row(row) + first);
}

}  // namespace

double activation(ops::Activation kind, double x, double cap) {
  switch (kind) {
    case ops::Activation::Gelu:
      return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case ops::Activation::GeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case ops::Activation::Relu:
      return std::max(x, 0.0);
    case ops::Activation::Silu:
      return x / (1 + std::exp(-x));
    default:
      return cap * std::tanh(x / cap);
  }
}

void by_definition(const ops::SoluNorm& op) {
  const Index n = op.x.cols / op.blocks;
  for (Index row = 0; row < op.x.rows; ++row) {
    for (Index first = 0; first < op.x.cols; first += n) {
      Values y = solu_of(part_of(op.x, row, first, n));
      standardize(y, op.epsilon);
      for (Index i = 0; i < n; ++i)
        y[i] = y[i] * (op.gain ? op.gain.row(0)[first + i] : 1) +
               (op.bias ? op.bias.row(0)[first + i] : 0);
      write(y, op.out.row(row) + first);
    }
  }
}

void by_definition(const ops::NormalizeGradient& op) {
  Values d_gain(op.x.cols);
  Values d_bias(op.x.cols);
  for (Index row = 0; row < op.x.rows; ++row) {
    for (Index block = 0; block < op.blocks; ++block)
      block_by_definition(op, row, block, d_gain, d_bias);
  }
  if (op.d_gain) write(d_gain, op.d_gain.data);
  if (op.d_bias) write(d_bias, op.d_bias.data);
}

void by_definition(const ops::ActivateGradient& op) {
  constexpr double kStep = 1e-9;
  const bool is_solu = op.kind == ops::Activation::Solu;
  const auto f = [&](double x) { return activation(op.kind, x, op.cap); };
  for (Index row = 0; row < op.x.rows; ++row) {
    const Values x = part_of(op.x, row, 0, op.x.cols);
    Values y = solu_of(x);
    if (!is_solu) std::ranges::transform(x, y.begin(), f);
    Values d = part_of(op.d, row, 0, op.x.cols);
    for (Index i = 0; op.multiplier && i < op.x.cols; ++i) {
      if (op.frozen) d[i] /= 2;
      op.d_multiplier.row(row)[i] = static_cast<float>(d[i] * y[i]);
      d[i] *= op.multiplier.row(row)[i];
    }
    if (is_solu && !op.frozen) d = back_through_solu(x, d);
    for (Index i = 0; i < op.x.cols; ++i) {
      const double step = std::max(kStep, 1e-6 * std::abs(x[i]));
      if (op.frozen && x[i] != 0) {
        d[i] *= y[i] / x[i];
      } else if (!is_solu) {
        d[i] *= (f(x[i] + step) - f(x[i] - step)) / (2 * step);
      }
    }
    write(d, op.d.row(row));
  }
}

void by_definition(const ops::AttentionGradient& op) {
  for (const ops::AttentionGradientRow& row : op.rows) {
    for (Index head = 0; head < row.q.cols / op.d_head; ++head) head_by_definition(op, row, head);
  }
}

void by_definition(const ops::BlockProducts& op) {
  const Index n = op.a.cols / op.out.cols;
  for (Index row = 0; row < op.out.rows; ++row) {
    for (Index block = 0; block < op.out.cols; ++block)
      op.out.row(row)[block] = static_cast<float>(
          inner(part_of(op.a, row, block * n, n), part_of(op.b, row, block * n, n)));
  }
}

void by_definition(const ops::LossGradient& op) {
  for (Index row = 0; row < op.logits.rows; ++row) {
    Values p = softmax_of(part_of(op.logits, row, 0, op.logits.cols));
    op.losses[row] = static_cast<float>(-std::log(p[op.targets[row]]));
    p[op.targets[row]] -= 1;
    for (double& each : p) each *= op.scale;
    write(p, op.logits.row(row));
  }
}

void by_definition(const ops::Scatter& op) {
  for (Index row = 0; row < op.table.rows; ++row) {
    Values sum(op.table.cols);
    for (Index i = 0; i < op.x.rows; ++i) {
      for (Index col = 0; op.indices[i] == row && col < op.x.cols; ++col)
        sum[col] += op.x.row(i)[col];
    }
    write(sum, op.table.row(row));
  }
}

void by_definition(const ops::AdamW& op) {
  const ops::AdamSettings& s = op.settings;
  for (Index row = 0; row < op.weights.rows; ++row) {
    for (Index col = 0; col < op.weights.cols; ++col) {
      const double gradient = double{s.gradient_scale} * op.gradient.row(row)[col];
      const double mean = std::lerp(gradient, op.mean.row(row)[col], s.beta1);
      const double square = std::lerp(gradient * gradient, op.square.row(row)[col], s.beta2);
      op.mean.row(row)[col] = static_cast<float>(mean);
      op.square.row(row)[col] = static_cast<float>(square);
      float& weight = op.weights.row(row)[col];
      weight =
          static_cast<float>(s.kept * weight - s.rate * mean / (std::sqrt(square) + s.epsilon));
    }
  }
}

}  // namespace residua::check
