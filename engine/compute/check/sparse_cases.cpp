#include <algorithm>

#include "engine/compute/check/cases.h"

namespace residua::check {
namespace {

void sparsify(Trial& t, Index n) {
  const auto values = [&](Index cols) { return t.output(3, cols, -1, 1); };
  t.run(ops::Sparsify{values(n)});
  t.run(ops::Sparsify{values(n), t.input(1, n), t.input(1, n), t.input(1, n)});
  t.run(ops::Sparsify{.x = values(n), .k = std::min<Index>(n, 5)});
  t.run(ops::Sparsify{.x = values(2 * n), .thresholds = t.input(1, 2 * n), .k = 1, .groups = 2});
  // Every entry ties.
  t.run(ops::Sparsify{.x = t.output(2, n, 1, 1), .k = std::min<Index>(n, 2)});
}

// Some rows are empty, and some name a column twice.
struct RandomPattern {
  RandomPattern(Trial& t, Index rows, Index cols) {
    for (Index row = 0; row < rows; ++row) {
      for (Index left = (row + 3) % 5 * 3; left > 0; --left) {
        columns.push_back(static_cast<std::int32_t>(t.random().below(cols)));
        values.push_back(t.random().uniform(-1, 1));
      }
      starts.push_back(static_cast<std::int32_t>(columns.size()));
    }
  }

  std::vector<std::int32_t> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<float> values;
};

void sparse_product(Trial& t, Index n) {
  const RandomPattern s(t, 7, n);
  t.run(ops::SparseProduct{{s.starts, s.columns}, s.values, t.input(n, n), t.output(7, n)});
  t.run(ops::SparseProduct{
      {s.starts, s.columns}, s.values, t.input(n, 3), t.output(7, 3, -1, 1), true});
}

void sampled_product(Trial& t, Index n) {
  RandomPattern s(t, 7, n);
  t.run(ops::SampledProduct{{s.starts, s.columns}, t.input(7, n), t.input(n, n), s.values});
  for (const float value : s.values) t.record(value);
}

}  // namespace

std::vector<Case> sparse_cases() {
  return {{"sparsify", sparsify},
          {"sparse product", sparse_product},
          {"sampled product", sampled_product}};
}

}  // namespace residua::check
