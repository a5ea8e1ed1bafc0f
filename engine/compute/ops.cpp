#include "engine/compute/ops.h"

#include <algorithm>

#include "engine/compute/levels.h"
#include "engine/core/error.h"

namespace residua::ops {
namespace {

bool has_shape(const ConstMatrixRef& x, Index rows, Index cols) {
  return x.rows == rows && x.cols == cols;
}

bool is_plain(const ConstMatrixRef& x, Index rows, Index cols) {
  return x && has_shape(x, rows, cols) && x.type == DType::F32 && x.col_stride == 1;
}

bool absent_or_plain(const ConstMatrixRef& x, Index rows, Index cols) {
  return !x || is_plain(x, rows, cols);
}

bool is_dense_one_way(const ConstMatrixRef& x) {
  return (x.col_stride == 1 && (x.row_stride >= x.cols || x.rows == 1)) ||
         (x.row_stride == 1 && (x.col_stride >= x.rows || x.cols == 1));
}

void validate_row(const AttentionRow& row, Index d_head) {
  const Index n = row.q.rows;
  const Index start = row.prefix_k.rows;
  const Index width = row.k.cols;
  expect(n > 0 && is_plain(row.q, n, row.q.cols) && is_plain(row.k, n, width) && width > 0 &&
             width % d_head == 0 && row.q.cols % width == 0,
         "Attention: q and k hold whole groups of heads");
  expect(start == 0 || is_plain(row.prefix_k, start, width), "Attention: prefix_k is as wide as k");
  expect(!row.z || (has_shape(row.z, n, row.q.cols) && is_plain(row.v, n, width) &&
                    (start == 0 || is_plain(row.prefix_v, start, width))),
         "Attention: z is shaped like q, and v like k");
  const Index stacked = row.q.cols / d_head * n;
  expect(absent_or_plain(row.scores, stacked, start + n) &&
             absent_or_plain(row.pattern, stacked, start + n),
         "Attention: scores and pattern are [heads * queries, keys]");
  expect((row.from != AttentionRow::From::Scores || row.scores) &&
             (row.from != AttentionRow::From::Pattern || row.pattern),
         "Attention: the matrix to start from is given");
}

}  // namespace

void validate(const Product& op) {
  expect(op.a.cols == op.b.rows && op.a.cols > 0 && has_shape(op.out, op.a.rows, op.b.cols),
         "Product: [m, k] times [k, n] gives [m, n]");
  expect(op.a.type == DType::F32 && is_dense_one_way(op.a) && is_dense_one_way(op.b),
         "Product: a is float32, and a and b are contiguous along one axis");
  expect(absent_or_plain(op.bias, 1, op.out.cols) && op.batch >= 1, "Product: bias is one row");
}

void validate(const Gather& op) {
  expect(has_shape(op.out, std::ssize(op.indices), op.table.cols), "Gather: one row an index");
  expect(std::ranges::all_of(op.indices, [&](Index i) { return i >= 0 && i < op.table.rows; }),
         "Gather: indices lie inside the table");
}

void validate(const Combine& op) {
  expect(op.x && has_shape(op.x, op.out.rows, op.out.cols), "Combine: x is shaped like out");
}

void validate(const Normalize& op) {
  expect(is_plain(op.x, op.out.rows, op.out.cols), "Normalize: x is shaped like out");
  expect(absent_or_plain(op.gain, 1, op.x.cols) && absent_or_plain(op.bias, 1, op.x.cols),
         "Normalize: gain and bias are one row each");
  expect(op.scale ? has_shape(op.scale, op.x.rows, 1) : !op.scale_given,
         "Normalize: scale is one column");
}

void validate(const Activate& op) {
  expect(is_plain(op.x, op.out.rows, op.out.cols) &&
             absent_or_plain(op.multiplier, op.out.rows, op.out.cols),
         "Activate: x and the multiplier are shaped like out");
  expect(op.kind != Activation::SoftCap || op.cap > 0, "Activate: a cap is positive");
}

void validate(const SoluNorm& op) {
  validate(Normalize{.x = op.x, .out = op.out, .gain = op.gain, .bias = op.bias});
  expect(op.blocks > 0 && op.x.cols % op.blocks == 0, "SoluNorm: the blocks are equal");
}

void validate(const Projection& op) {
  validate(op.product);
  const auto validate_before = [&](const auto* step) {
    if (step == nullptr) return;
    validate(*step);
    expect(step->out.data == op.product.a.data && op.product.a_step == 0 &&
               is_plain(op.product.a, step->out.rows, step->out.cols),
           "Projection: the step before the product makes its left factor");
  };
  validate_before(std::get_if<Normalize>(&op.before));
  validate_before(std::get_if<Activate>(&op.before));
  expect(!op.residual || (has_shape(op.residual, op.product.out.rows, op.product.out.cols) &&
                          op.product.batch == 1 && !op.product.accumulate),
         "Projection: the residual is shaped like one plain product");
}

void validate(const Rotate& op) {
  expect(op.d_head > 0 && op.x.cols % op.d_head == 0 && 2 * std::ssize(op.frequencies) <= op.d_head,
         "Rotate: the pairs fit in a head");
  expect(std::ssize(op.positions) == op.x.rows, "Rotate: one position a row");
}

void validate(const Attention& op) {
  expect(op.d_head > 0 && op.window >= 0 && op.cap >= 0, "Attention: settings are not negative");
  for (const AttentionRow& row : op.rows) validate_row(row, op.d_head);
}

void validate(const Predict& op) {
  const Index rows = op.logits.rows;
  expect(is_plain(op.logits, rows, op.logits.cols) && std::ssize(op.targets) == rows &&
             std::ssize(op.target_log_probs) == rows,
         "Predict: one target a row");
  expect(std::ranges::all_of(op.targets, [&](Index id) { return id < op.logits.cols; }),
         "Predict: targets lie inside the vocabulary");
  expect(op.top_k >= 0 && op.top_k <= op.logits.cols && std::ssize(op.top_ids) == rows * op.top_k &&
             op.top_log_probs.size() == op.top_ids.size(),
         "Predict: top_k results a row");
}

void validate(const TopK& op) {
  expect(is_plain(op.x, op.x.rows, op.x.cols) && op.k >= 1 && op.k <= op.x.cols &&
             std::ssize(op.columns) == op.x.rows * op.k && op.values.size() == op.columns.size(),
         "TopK: k results a row");
}

void validate(const BlockNorms& op) {
  expect(is_plain(op.x, op.out.rows, op.x.cols) && op.out.cols > 0 && op.x.cols % op.out.cols == 0,
         "BlockNorms: a row is a whole number of blocks");
}

void validate(const MaxPool& op) {
  expect(op.size > 0 && is_plain(op.x, op.x.rows, op.x.cols) &&
             has_shape(op.out, ceil_div(op.x.rows, op.size), ceil_div(op.x.cols, op.size)),
         "MaxPool: one cell a block");
  expect(!op.column_weights ||
             (has_shape(op.column_weights, 1, op.x.cols) && op.column_weights.type == DType::F32),
         "MaxPool: one weight a column");
}

void validate(const Survey& op) {
  const Index units = op.x.cols;
  Index end = 0;
  for (const SurveyWindow& window : op.windows) {
    expect(window.first == end && window.first <= window.counted && window.counted < window.end,
           "Survey: the windows lie end to end, and each has a token to count");
    end = window.end;
  }
  expect(end > 0 && is_plain(op.x, end, units) && std::ssize(op.priorities) == end,
         "Survey: each row has a window and a priority");
  expect(is_plain(op.bars, units, levels::kBars) && has_shape(op.counts, units, levels::kBins) &&
             has_shape(op.sketch, std::ssize(op.term_starts) - 1, units) && op.copies != nullptr &&
             op.copied != nullptr && op.places != nullptr,
         "Survey: each unit has its bars, counts, sketch and places");
  expect(std::ranges::is_sorted(op.term_starts) && op.term_starts.front() == 0 &&
             op.term_starts.back() == std::ssize(op.terms) &&
             std::ranges::all_of(op.terms, [&](Index row) { return std::max(row, ~row) < end; }),
         "Survey: the sketch's terms are rows of x");
}

}  // namespace residua::ops
