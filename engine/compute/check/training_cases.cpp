#include <algorithm>

#include "engine/compute/check/cases.h"

namespace residua::check {
namespace {

Index rows_for(Index n) { return n > 64 ? 3 : n; }

void solu_norm(Trial& t, Index n) {
  t.run(ops::SoluNorm{t.input(rows_for(n), n, 4), t.output(rows_for(n), n), 1e-3F, t.input(1, n),
                      t.input(1, n)});
  const MatrixRef x = t.output(2, 3 * n, -100, 100);
  t.run(ops::SoluNorm{x, x, 0.5F, {}, {}, 3});
}

void normalize_gradient(Trial& t, Index n) {
  const Index rows = rows_for(n);
  t.run(ops::NormalizeGradient{t.input(rows, n, 4), t.input(rows, n), t.output(rows, n, -1, 1),
                               0.25F, t.input(1, n), t.output(1, n), t.output(1, n), true});
  for (const Index blocks : {0, 1, 2}) {
    const Index cols = std::max<Index>(blocks, 1) * n;
    const MatrixRef d = t.output(3, cols, -1, 1);
    t.run(ops::NormalizeGradient{t.input(3, cols, 4), d, d, 1e-2F, t.input(1, cols),
                                 t.output(1, cols), t.output(1, cols), false, blocks});
  }
}

void activate_gradient(Trial& t, Index n) {
  for (const auto kind : {ops::Activation::Gelu, ops::Activation::Solu}) {
    t.run(ops::ActivateGradient{t.input(rows_for(n), n, 5), t.output(rows_for(n), n, -1, 1), kind});
    t.run(ops::ActivateGradient{t.input(2, n, 20), t.output(2, n, -1, 1), kind});
  }
}

// One long sequence, and several short ones.
void attention_gradient(Trial& t, Index n) {
  for (const Index length : {std::min<Index>(n, 70), Index{3}}) {
    const Index rows = length == 3 ? 9 : length;
    const Index d_head = length == 3 ? 35 : 5;
    const Index cols = 3 * d_head;
    t.run(ops::AttentionGradient{t.input(rows, cols, 2), t.input(rows, cols, 2),
                                 t.input(rows, cols), t.input(rows, cols, 0.5F),
                                 t.output(rows, cols), t.output(rows, cols), t.output(rows, cols),
                                 length, d_head, 0.3F});
  }
}

std::vector<std::int32_t> drawn_below(Trial& t, Index count, Index bound) {
  std::vector<std::int32_t> all(count);
  for (std::int32_t& each : all) each = static_cast<std::int32_t>(t.random().below(bound));
  return all;
}

void loss_gradient(Trial& t, Index n) {
  for (const float centre : {0.0F, 1000.0F}) {
    const auto targets = drawn_below(t, rows_for(n), n);
    std::vector<float> losses(targets.size());
    t.run(ops::LossGradient{t.output(rows_for(n), n, centre - 6, centre + 6), targets, losses, 3});
    for (const float loss : losses) t.record(loss);
  }
}

void scatter(Trial& t, Index n) {
  const auto indices = drawn_below(t, n, rows_for(n));
  t.run(ops::Scatter{t.input(n, n), indices, t.output(rows_for(n), n)});
}

void adamw(Trial& t, Index n) {
  const Index rows = rows_for(n);
  t.run(ops::AdamW{t.input(rows, n),
                   t.output(rows, n, -1, 1),
                   t.output(rows, n, -1, 1),
                   t.output(rows, n, 0, 1),
                   {0.7F, 0.9F, 0.8F, 0.95F, 0.1F, 0.05F}});
}

}  // namespace

std::vector<Case> training_cases() {
  return {{"SoLU and its norm", solu_norm},
          {"normalize gradient", normalize_gradient},
          {"activate gradient", activate_gradient},
          {"attention gradient", attention_gradient, Rounds::Products},
          {"loss gradient", loss_gradient},
          {"scatter", scatter},
          {"AdamW", adamw}};
}

}  // namespace residua::check
