#include "engine/compute/training_ops.h"

#include <algorithm>

#include "engine/core/error.h"

namespace residua::ops {
namespace {

bool are_plain(Index rows, Index cols, std::initializer_list<ConstMatrixRef> views) {
  return std::ranges::all_of(views, [&](const ConstMatrixRef& x) {
    return x && x.rows == rows && x.cols == cols && x.type == DType::F32 && x.col_stride == 1;
  });
}

bool lie_below(std::span<const std::int32_t> indices, Index bound) {
  return std::ranges::all_of(indices, [&](Index i) { return i >= 0 && i < bound; });
}

}  // namespace

void validate(const NormalizeGradient& op) {
  expect(are_plain(op.x.rows, op.x.cols, {op.x, op.d_out, op.d_x}) &&
             are_plain(1, op.x.cols, {op.gain, op.d_gain, op.d_bias}),
         "NormalizeGradient: each gradient is shaped like its value");
  expect(op.solu_blocks >= 0 && op.x.cols % std::max<Index>(op.solu_blocks, 1) == 0 &&
             !(op.accumulate && op.solu_blocks > 0),
         "NormalizeGradient: SoLU's blocks are equal, and do not accumulate");
}

void validate(const ActivateGradient& op) {
  expect(are_plain(op.x.rows, op.x.cols, {op.x, op.d}) &&
             (op.kind == Activation::Gelu || op.kind == Activation::Solu),
         "ActivateGradient: GELU or SoLU, with d shaped like x");
}

void validate(const AttentionGradient& op) {
  expect(are_plain(op.q.rows, op.q.cols, {op.q, op.k, op.v, op.d_z, op.d_q, op.d_k, op.d_v}) &&
             op.length > 0 && op.q.rows % op.length == 0 && op.d_head > 0 &&
             op.q.cols % op.d_head == 0,
         "AttentionGradient: whole sequences and heads, in one shape");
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
