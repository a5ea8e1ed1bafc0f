#include "engine/compute/gradient_ops.h"

#include <algorithm>

#include "engine/core/error.h"

namespace residua::ops {
namespace {

bool are_plain(Index rows, Index cols, std::initializer_list<ConstMatrixRef> views) {
  return std::ranges::all_of(views, [&](const ConstMatrixRef& x) {
    return x && x.rows == rows && x.cols == cols && x.type == DType::F32 && x.col_stride == 1;
  });
}

bool are_plain_if_given(Index rows, Index cols, std::initializer_list<ConstMatrixRef> views) {
  return std::ranges::all_of(
      views, [&](const ConstMatrixRef& x) { return !x || are_plain(rows, cols, {x}); });
}

bool lie_below(std::span<const std::int32_t> indices, Index bound) {
  return std::ranges::all_of(indices, [&](Index i) { return i >= 0 && i < bound; });
}

}  // namespace

void validate(const NormalizeGradient& op) {
  expect(are_plain(op.x.rows, op.x.cols, {op.x, op.d_out, op.d_x}) &&
             are_plain_if_given(1, op.x.cols, {op.gain, op.d_gain, op.d_bias}) &&
             are_plain_if_given(op.x.rows * op.blocks, 1, {op.scale, op.d_scale}),
         "NormalizeGradient: each gradient is shaped like its value");
  expect(op.blocks > 0 && op.x.cols % op.blocks == 0 && op.kind != NormKind::None,
         "NormalizeGradient: a norm, within equal blocks");
  expect(!op.after_solu || !(op.accumulate || op.frozen || op.scale),
         "NormalizeGradient: after SoLU, it neither accumulates nor is given its scale");
}

void validate(const ActivateGradient& op) {
  expect(are_plain(op.x.rows, op.x.cols, {op.x, op.d}) &&
             are_plain_if_given(op.x.rows, op.x.cols, {op.multiplier, op.d_multiplier}) &&
             !op.multiplier == !op.d_multiplier,
         "ActivateGradient: each factor has a gradient of its shape");
}

void validate(const AttentionGradient& op) {
  for (const AttentionGradientRow& row : op.rows) {
    const Index n = row.q.rows;
    const Index width = op.rows.front().q.cols;
    const Index shared = op.rows.front().k.cols;
    expect(op.d_head > 0 && shared > 0 && shared % op.d_head == 0 && width % shared == 0,
           "AttentionGradient: whole heads, in equal groups");
    expect(n > 0 && row.k.rows >= n && are_plain(n, width, {row.q, row.d_z, row.d_v}) &&
               are_plain(row.k.rows, shared, {row.k, row.v}) &&
               are_plain_if_given(n, width, {row.d_q, row.d_k}) && !row.d_q == !row.d_k &&
               are_plain_if_given(width / op.d_head * n, row.k.rows, {row.d_scores, row.d_pattern}),
           "AttentionGradient: each gradient has a row for each query");
    expect(row.d_q || !(row.d_scores || row.d_pattern),
           "AttentionGradient: a constant pattern has no gradient");
  }
}

void validate(const BlockProducts& op) {
  expect(are_plain(op.out.rows, op.a.cols, {op.a, op.b}) && op.out.cols > 0 &&
             op.a.cols % op.out.cols == 0,
         "BlockProducts: two matrices of one shape, whose rows are whole numbers of blocks");
}

void validate(const LossGradient& op) {
  expect(std::ssize(op.targets) == op.logits.rows && op.losses.size() == op.targets.size() &&
             lie_below(op.targets, op.logits.cols),
         "LossGradient: one target and one loss a row");
}

void validate(const Scatter& op) {
  expect(are_plain(std::ssize(op.indices), op.table.cols, {op.x}) &&
             lie_below(op.indices, op.table.rows),
         "Scatter: one index a row, inside the table");
}

void validate(const AdamW& op) {
  expect(are_plain(op.weights.rows, op.weights.cols, {op.gradient, op.mean, op.square}),
         "AdamW: the gradient and the moments are shaped like the weights");
}

}  // namespace residua::ops
