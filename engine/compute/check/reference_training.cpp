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
double standardize(Values& x, double epsilon) {
  const auto n = static_cast<double>(x.size());
  const double mean = std::reduce(x.begin(), x.end()) / n;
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

void head_by_definition(const ops::AttentionGradient& op, Index first, Index col) {
  const auto at = [&](const ConstMatrixRef& x, Index i) {
    return part_of(x, first + i, col, op.d_head);
  };
  std::vector d_q(op.length, Values(op.d_head));
  std::vector d_k = d_q;
  std::vector d_v = d_q;
  for (Index query = 0; query < op.length; ++query) {
    const Values q = at(op.q, query);
    const Values d_z = at(op.d_z, query);
    Values scores(query + 1);
    Values d_pattern(query + 1);
    for (Index key = 0; key <= query; ++key) {
      scores[key] = op.scale * inner(q, at(op.k, key));
      d_pattern[key] = inner(d_z, at(op.v, key));
    }
    const Values p = softmax_of(scores);
    const Values d_scores =
        pulled_back(d_pattern, [&](auto i, auto j, double same) { return p[i] * (same - p[j]); });
    for (Index key = 0; key <= query; ++key) {
      for (Index d = 0; d < op.d_head; ++d) {
        d_q[query][d] += op.scale * d_scores[key] * op.k.row(first + key)[col + d];
        d_k[key][d] += op.scale * d_scores[key] * q[d];
        d_v[key][d] += p[key] * d_z[d];
      }
    }
  }
  for (Index i = 0; i < op.length; ++i) {
    write(d_q[i], op.d_q.row(first + i) + col);
    write(d_k[i], op.d_k.row(first + i) + col);
    write(d_v[i], op.d_v.row(first + i) + col);
  }
}

}  // namespace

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
  const Index n = op.x.cols / std::max<Index>(op.solu_blocks, 1);
  Values d_gain(op.x.cols);
  Values d_bias(op.x.cols);
  for (Index row = 0; row < op.x.rows; ++row) {
    for (Index first = 0; first < op.x.cols; first += n) {
      const Values x = part_of(op.x, row, first, n);
      Values unit = op.solu_blocks > 0 ? solu_of(x) : x;
      const double scale = standardize(unit, op.epsilon);
      Values d = part_of(op.d_out, row, first, n);
      for (Index i = 0; i < n; ++i) {
        d_gain[first + i] += d[i] * unit[i];
        d_bias[first + i] += d[i];
        d[i] *= op.gain.row(0)[first + i];
      }
      d = pulled_back(d, [&](auto i, auto j, double same) {
        return (same - (1 + unit[i] * unit[j]) / static_cast<double>(n)) / scale;
      });
      if (op.solu_blocks > 0) d = back_through_solu(x, d);
      for (Index i = 0; op.accumulate && i < n; ++i) d[i] += op.d_x.row(row)[first + i];
      write(d, op.d_x.row(row) + first);
    }
  }
  write(d_gain, op.d_gain.data);
  write(d_bias, op.d_bias.data);
}

void by_definition(const ops::ActivateGradient& op) {
  const auto gelu = [](double x) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2)); };
  for (Index row = 0; row < op.x.rows; ++row) {
    const Values x = part_of(op.x, row, 0, op.x.cols);
    Values d = part_of(op.d, row, 0, op.x.cols);
    if (op.kind == ops::Activation::Solu) d = back_through_solu(x, d);
    for (Index i = 0; op.kind == ops::Activation::Gelu && i < op.x.cols; ++i)
      d[i] *= (gelu(x[i] + 1e-5) - gelu(x[i] - 1e-5)) / 2e-5;
    write(d, op.d.row(row));
  }
}

void by_definition(const ops::AttentionGradient& op) {
  for (Index row = 0; row < op.q.rows; row += op.length) {
    for (Index col = 0; col < op.q.cols; col += op.d_head) head_by_definition(op, row, col);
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
