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
  using ops::NormKind;
  const Index rows = rows_for(n);
  t.run(ops::NormalizeGradient{t.input(rows, n, 4), t.input(rows, n), t.output(rows, n, -1, 1),
                               NormKind::Layer, 0.25F, t.input(1, n), t.output(1, n),
                               t.output(1, n), true});
  for (const Index blocks : {1, 2}) {
    const Index cols = blocks * n;
    const MatrixRef d = t.output(3, cols, -1, 1);
    t.run(ops::NormalizeGradient{t.input(3, cols, 4), d, d, NormKind::Layer, 1e-2F,
                                 t.input(1, cols), t.output(1, cols), t.output(1, cols), false,
                                 blocks, true});
    for (const NormKind kind : {NormKind::Layer, NormKind::Rms}) {
      ops::NormalizeGradient op{.x = t.input(2, cols, 2),
                                .d_out = t.input(2, cols, 0.25F),
                                .d_x = t.output(2, cols),
                                .kind = kind,
                                .epsilon = 0.25F,
                                .blocks = blocks,
                                .frozen = (blocks == 1) == (kind == NormKind::Layer),
                                .d_scale = t.output(2 * blocks, 1)};
      if (kind == NormKind::Rms) op.d_gain = t.output(1, cols);
      if (blocks == 1) op.scale = t.input(2, 1, [&] { return t.random().uniform(1, 3); });
      t.run(op);
    }
  }
}

void activate_gradient(Trial& t, Index n) {
  using enum ops::Activation;
  for (const auto kind : {Gelu, GeluTanh, Relu, Silu, Solu, SoftCap}) {
    for (const bool frozen : {false, true}) {
      const Index rows = frozen ? 2 : rows_for(n);
      t.run(ops::ActivateGradient{
          t.input(rows, n, 5), t.output(rows, n, -1, 1), kind, {}, {}, 3, frozen});
      t.run(ops::ActivateGradient{t.input(2, n, 20), t.output(2, n, -0.5F, 0.5F), kind,
                                  t.input(2, n), t.output(2, n), 3, frozen});
    }
  }
}

// Three query heads to a key head, or each with its own.
ops::AttentionGradientRow gradient_row(Trial& t, Index n, Index start, Index d_head, bool shares) {
  const Index cols = 3 * d_head;
  const Index shared = shares ? d_head : cols;
  return {t.input(n, cols, 2),        t.input(n, cols, 0.5F), t.input(start + n, shared, 2),
          t.input(start + n, shared), t.output(n, cols),      t.output(n, cols),
          t.output(n, cols)};
}

void attention_gradient(Trial& t, Index n) {
  const Index length = std::min<Index>(n, 70);
  t.run(ops::AttentionGradient{std::array{gradient_row(t, length, 0, 5, false)}, 5, 0.3F});

  // Sequences of several lengths, with prefixes, a cap and a window.
  std::array rows{gradient_row(t, 3, 0, 35, true), gradient_row(t, 2, length, 35, true),
                  gradient_row(t, 4, 3, 35, true)};
  rows[2].d_scores = t.output(3 * 4, 7);
  rows[2].d_pattern = t.output(3 * 4, 7);
  t.run(ops::AttentionGradient{rows, 35, 0.3F, 2, 5});

  // A constant pattern.
  const ops::AttentionGradientRow row{
      t.input(3, 5, 2), t.input(3, 5), t.input(4, 5, 2), t.input(4, 5), {}, {}, t.output(3, 5)};
  t.run(ops::AttentionGradient{std::span(&row, 1), 5, 0.3F});
}

void block_products(Trial& t, Index n) {
  t.run(ops::BlockProducts{t.input(n, 3 * 5), t.input(n, 3 * 5), t.output(n, 3)});
  t.run(ops::BlockProducts{t.input(3, 2 * n), t.input(1, 2 * n).repeated(3), t.output(3, 2)});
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
          {"block products", block_products},
          {"loss gradient", loss_gradient},
          {"scatter", scatter},
          {"AdamW", adamw}};
}

}  // namespace residua::check
