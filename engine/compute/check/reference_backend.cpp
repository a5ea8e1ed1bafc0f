#include "engine/compute/check/reference_backend.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <numeric>

#include "engine/compute/check/reference_sparse.h"
#include "engine/compute/check/reference_training.h"
#include "engine/compute/levels.h"

namespace residua::check {
namespace {

using From = ops::AttentionRow::From;
using Row = std::vector<double>;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

double get(const ConstMatrixRef& x, Index row, Index col) {
  if (x.type == DType::F32) return *static_cast<const float*>(x.at(row, col));
  // Weights are finite, so the largest exponent needs no meaning.
  const int bits = *static_cast<const std::uint16_t*>(x.at(row, col));
  const int digits = x.type == DType::F16 ? 10 : 7;
  const int bias = x.type == DType::F16 ? 15 : 127;
  const int exponent = (bits & 0x7FFF) >> digits;
  const int mantissa = bits % (1 << digits) + (exponent > 0 ? 1 << digits : 0);
  return std::ldexp(bits >= 0x8000 ? -mantissa : mantissa, std::max(exponent, 1) - bias - digits);
}

double get_or(const ConstMatrixRef& x, Index row, Index col, double absent) {
  return x ? get(x, row, col) : absent;
}

template <class Entry>
Row row_from(Index size, Entry entry) {
  Row row(size);
  for (Index i = 0; i < size; ++i) row[i] = entry(i);
  return row;
}

Row row_of(const ConstMatrixRef& x, Index row) {
  return row_from(x.cols, [&](Index col) { return get(x, row, col); });
}

template <class Term>
double sum(Index count, Term term) {
  double total = 0;
  for (Index i = 0; i < count; ++i) total += term(i);
  return total;
}

template <class Entry>
void set_row(const MatrixRef& out, Index row, Entry entry) {
  for (Index col = 0; col < out.cols; ++col) out.row(row)[col] = static_cast<float>(entry(col));
}

template <class Entry>
void set_all(const MatrixRef& out, Entry entry) {
  for (Index row = 0; row < out.rows; ++row)
    set_row(out, row, [&](Index col) { return entry(row, col); });
}

Row log_softmax(const Row& x) {
  const double largest = std::ranges::max(x);
  const double total = sum(std::ssize(x), [&](Index i) { return std::exp(x[i] - largest); });
  return row_from(std::ssize(x), [&](Index i) { return x[i] - largest - std::log(total); });
}

Row centred(const Row& x, bool centre) {
  const double mean = centre ? std::reduce(x.begin(), x.end()) / static_cast<double>(x.size()) : 0;
  return row_from(std::ssize(x), [&](Index i) { return x[i] - mean; });
}

double squares(const Row& x) { return std::inner_product(x.begin(), x.end(), x.begin(), 0.0); }

void write_top(const Row& x, std::span<std::int32_t> columns, std::span<float> values) {
  std::vector<std::int32_t> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index j) { return x[j]; });
  for (std::size_t place = 0; place < columns.size(); ++place) {
    columns[place] = order[place];
    values[place] = static_cast<float>(x[order[place]]);
  }
}

void attend(const ops::Attention& op, const ops::AttentionRow& row, Index head, Index query) {
  const Index start = row.prefix_k.rows;
  const Index keys = start + row.q.rows;
  const Index stacked = head * row.q.rows + query;
  const Index kv_col = head * row.k.cols / row.q.cols * op.d_head;
  const auto entry = [&](const ConstMatrixRef& prefix, const ConstMatrixRef& own, Index key,
                         Index d) {
    return key < start ? get(prefix, key, kv_col + d) : get(own, key - start, kv_col + d);
  };
  const auto score = [&](Index key) {
    const Index back = start + query - key;
    if (back < 0 || (op.window > 0 && back >= op.window)) return -kInfinity;
    const double raw =
        op.scale * sum(op.d_head, [&](Index d) {
          return get(row.q, query, head * op.d_head + d) * entry(row.prefix_k, row.k, key, d);
        });
    return op.cap > 0 ? op.cap * std::tanh(raw / op.cap) : raw;
  };
  Row pattern;
  if (row.from == From::Pattern) {
    pattern = row_of(row.pattern, stacked);
  } else {
    const Row scores =
        row.from == From::Scores ? row_of(row.scores, stacked) : row_from(keys, score);
    pattern = log_softmax(scores);
    for (double& weight : pattern) weight = std::exp(weight);
    if (row.scores) set_row(row.scores, stacked, [&](Index key) { return scores[key]; });
    if (row.pattern) set_row(row.pattern, stacked, [&](Index key) { return pattern[key]; });
  }
  if (!row.z) return;
  set_row(row.z.col_range(head * op.d_head, op.d_head), query, [&](Index d) {
    return sum(keys, [&](Index key) { return pattern[key] * entry(row.prefix_v, row.v, key, d); });
  });
}

// These two compare with edges, where the backends read bits.
int bin_by_edges(float x) {
  using namespace levels;
  int bin = x > 0 ? kSideBins : 0;
  while (x > 0 ? bin + 1 < kBins && x >= bin_edge(bin + 1)
               : bin + 1 < kSideBins && x > bin_edge(bin + 1))
    ++bin;
  return bin;
}

bool clears_by_edges(const float* bars, float x, float priority) {
  using namespace levels;
  int exponent = 0;
  const bool upper_half = std::frexp(std::abs(x), &exponent) >= 0.75;
  const int level = 2 * (exponent + 126) + (upper_half ? 1 : 0);
  const float* side = bars + (x > 0 ? kPositiveBars : kNegativeBars);
  return x >= bars[kPeakBar] || (x <= 0 && priority <= bars[kSilentBar]) ||
         std::abs(x) >= kKeptRatio * side[0] ||
         (std::abs(x) >= side[0] && priority <= side[1 + level % kKept]);
}

class ReferenceBackend final : public Backend {
 public:
  std::string name() const override { return "reference"; }
  std::string description() const override { return "Plain loops in double precision"; }
  Index free_memory() const override { return std::numeric_limits<Index>::max(); }
  int threads() const override { return 1; }

  Buffer allocate(Index bytes, Lifetime) override {
    const auto block = std::make_shared<std::vector<float>>(ceil_div(bytes, 4), NAN);
    return {block, block->data()};
  }
  void copy_in(const void* host, void* device, Index bytes) override {
    std::memcpy(device, host, bytes);
  }
  void copy_out(const void* device, void* host, Index bytes) override {
    std::memcpy(host, device, bytes);
  }

 private:
  void execute(const ops::Product& op) override {
    for (Index item = 0; item < op.batch; ++item) {
      const ConstMatrixRef a = op.a.shifted(item * op.a_step);
      const ConstMatrixRef b = op.b.shifted(item * op.b_step);
      MatrixRef out = op.out;
      out.data += item * op.out_step;
      set_all(out, [&](Index i, Index j) {
        return (op.accumulate ? get(out, i, j) : 0) +
               (op.bias ? get(op.bias.shifted(item * op.bias_step), 0, j) : 0) +
               sum(a.cols, [&](Index d) { return get(a, i, d) * get(b, d, j); });
      });
    }
  }

  void execute(const ops::Projection& op) override { run_in_steps(op); }

  void execute(const ops::Gather& op) override {
    set_all(op.out, [&](Index i, Index j) { return op.scale * get(op.table, op.indices[i], j); });
  }

  void execute(const ops::Combine& op) override {
    set_all(op.out, [&](Index i, Index j) {
      return op.scale * get(op.x, i, j) + (op.accumulate ? get(op.out, i, j) : 0);
    });
  }

  void execute(const ops::Normalize& op) override {
    for (Index i = 0; i < op.x.rows; ++i) {
      const Row x = centred(row_of(op.x, i), op.kind == ops::NormKind::Layer);
      double scale = op.kind == ops::NormKind::None
                         ? 1
                         : std::sqrt(squares(x) / static_cast<double>(x.size()) + op.epsilon);
      if (op.scale_given) scale = get(op.scale, i, 0);
      if (op.scale) set_row(op.scale, i, [&](Index) { return scale; });
      set_row(op.out, i, [&](Index j) {
        return x[j] / scale * get_or(op.gain, 0, j, 1) + get_or(op.bias, 0, j, 0);
      });
    }
  }

  void execute(const ops::Activate& op) override {
    for (Index i = 0; i < op.x.rows; ++i) {
      const Row x = row_of(op.x, i);
      const Row log_share = log_softmax(x);
      set_row(op.out, i, [&](Index j) {
        const double value = op.kind == ops::Activation::Solu ? x[j] * std::exp(log_share[j])
                                                              : activation(op.kind, x[j], op.cap);
        return value * get_or(op.multiplier, i, j, 1);
      });
    }
  }

  void execute(const ops::Rotate& op) override {
    const Index pairs = std::ssize(op.frequencies);
    for (Index i = 0; i < op.x.rows; ++i) {
      const Row x = row_of(op.x, i);
      set_row(op.x, i, [&](Index j) {
        const Index d = j % op.d_head;
        if (d >= 2 * pairs) return x[j];
        // The angle's rounding to float32 is part of the definition.
        const double angle = static_cast<float>(op.positions[i]) *
                             op.frequencies[op.adjacent_pairs ? d / 2 : d % pairs];
        const Index gap = op.adjacent_pairs ? 1 : pairs;
        return op.magnitude * (x[j] * std::cos(angle) +
                               (d / gap % 2 == 0 ? -x[j + gap] : x[j - gap]) * std::sin(angle));
      });
    }
  }

  void execute(const ops::Attention& op) override {
    for (const ops::AttentionRow& row : op.rows) {
      for (Index i = 0; i < row.q.cols / op.d_head * row.q.rows; ++i)
        attend(op, row, i / row.q.rows, i % row.q.rows);
    }
  }

  void execute(const ops::Predict& op) override {
    for (Index i = 0; i < op.logits.rows; ++i) {
      const Row log_probs = log_softmax(row_of(op.logits, i));
      op.target_log_probs[i] =
          op.targets[i] < 0 ? NAN : static_cast<float>(log_probs[op.targets[i]]);
      write_top(log_probs, op.top_ids.subspan(i * op.top_k, op.top_k),
                op.top_log_probs.subspan(i * op.top_k));
    }
  }

  void execute(const ops::TopK& op) override {
    for (Index i = 0; i < op.x.rows; ++i)
      write_top(row_of(op.x, i), op.columns.subspan(i * op.k, op.k), op.values.subspan(i * op.k));
  }

  void execute(const ops::BlockNorms& op) override {
    const Index width = op.x.cols / op.out.cols;
    set_all(op.out, [&](Index i, Index j) {
      return std::sqrt(squares(centred(row_of(op.x.col_range(j * width, width), i), op.centre)));
    });
  }

  void execute(const ops::Survey& op) override {
    set_all(op.sketch, [&](Index i, Index unit) {
      return get(op.sketch, i, unit) + sum(op.term_starts[i + 1] - op.term_starts[i], [&](Index j) {
               const Index row = op.terms[op.term_starts[i] + j];
               return row < 0 ? -get(op.x, ~row, unit) : get(op.x, row, unit);
             });
    });
    Index* place = op.places;
    for (Index unit = 0; unit < op.x.cols; ++unit) {
      for (const ops::SurveyWindow& window : op.windows) {
        bool wanted = false;
        for (Index row = window.counted; row < window.end; ++row) {
          const float x = op.x.row(row)[unit];
          const std::int32_t priority = op.priorities[row] ^ levels::salt_of(op.first_unit + unit);
          op.counts.row(unit)[bin_by_edges(x)] += 1;
          wanted = wanted || clears_by_edges(op.bars.row(unit), x, static_cast<float>(priority));
        }
        *place++ = wanted ? *op.copied : -1;
        for (Index row = window.first; wanted && row < window.end; ++row)
          op.copies[(*op.copied)++] = op.x.row(row)[unit];
      }
    }
  }

  void execute(const ops::SoluNorm& op) override { by_definition(op); }
  void execute(const ops::NormalizeGradient& op) override { by_definition(op); }
  void execute(const ops::ActivateGradient& op) override { by_definition(op); }
  void execute(const ops::AttentionGradient& op) override { by_definition(op); }
  void execute(const ops::BlockProducts& op) override { by_definition(op); }
  void execute(const ops::LossGradient& op) override { by_definition(op); }
  void execute(const ops::Scatter& op) override { by_definition(op); }
  void execute(const ops::AdamW& op) override { by_definition(op); }
  void execute(const ops::Sparsify& op) override { by_definition(op); }
  void execute(const ops::SparseProduct& op) override { by_definition(op); }
  void execute(const ops::SampledProduct& op) override { by_definition(op); }

  void execute(const ops::MaxPool& op) override {
    set_all(op.out, [](Index, Index) { return -kInfinity; });
    for (Index i = 0; i < op.x.rows; ++i) {
      for (Index j = 0; j < op.x.cols; ++j) {
        float& cell = op.out.row(i / op.size)[j / op.size];
        cell = std::max(cell,
                        static_cast<float>(get(op.x, i, j) * get_or(op.column_weights, 0, j, 1)));
      }
    }
  }
};

}  // namespace

std::shared_ptr<Backend> make_reference_backend() { return std::make_shared<ReferenceBackend>(); }

}  // namespace residua::check
