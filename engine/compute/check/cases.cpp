#include "engine/compute/check/cases.h"

#include <algorithm>
#include <cmath>

#include "engine/compute/levels.h"

namespace residua::check {
namespace {

using From = ops::AttentionRow::From;
constexpr std::array kTypes{DType::F32, DType::F16, DType::BF16};

// Where all of n would add time and nothing else.
Index few(Index n) { return n > 64 ? 3 : n; }

MatrixRef output_for(Trial& t, Index rows, Index cols, bool accumulate) {
  return accumulate ? t.output(rows, cols, -1, 1) : t.output(rows, cols);
}

std::vector<std::int32_t> draw_indices(Trial& t, Index count, Index bound) {
  std::vector<std::int32_t> indices(count, static_cast<std::int32_t>(bound - 1));
  for (Index i = 1; i < count; ++i) indices[i] = static_cast<std::int32_t>(t.random().below(bound));
  return indices;
}

void product(Trial& t, Index n) {
  for (int form = 0; form < 12; ++form) {
    // No two sides are equal, so none can stand in for another.
    const Index m = form % 5 == 0 ? 2 : form == 7 ? n + 1 : few(n);
    const Index k = form < 6 ? n : n + 3;
    const Index cols = form < 6 ? n + 3 : n;
    const float bound = 2 / std::sqrt(static_cast<float>(k));
    t.run(
        ops::Product{.a = form % 2 == 0 ? t.input(m, k, bound) : t.input(k, m, bound).transposed(),
                     .b = t.weight(k, cols, kTypes[form / 4], form / 2 % 2 == 1),
                     .out = output_for(t, m, cols, form % 3 == 0),
                     .bias = form % 4 < 3 ? t.input(1, cols) : ConstMatrixRef{},
                     .accumulate = form % 3 == 0});
  }
}

// Packed, these sizes reach the vectorised and tensor-core kernels that real models use.
void aligned_product(Trial& t, Index n) {
  const Index side = ceil_div(n, 64) * 32;
  for (int form = 0; form < 12; ++form) {
    const ConstMatrixRef a = t.input(side, side + 32, 2 / std::sqrt(static_cast<float>(side)));
    const ConstMatrixRef b = t.weight(side + 32, side, kTypes[form / 4], form % 2 == 1);
    t.run(ops::Product{a, b, output_for(t, side, side, form % 4 == 3),
                       form % 4 >= 2 ? t.input(1, side) : ConstMatrixRef{}, form % 4 == 3});
  }
}

// A short prompt has few rows, and then the CPU reads its weights where they lie.
void short_product(Trial& t, Index n) {
  const Index k = n + 8;
  for (const Index rows : {1, 7, 16}) {
    for (const bool transposed : {false, true}) {
      t.run(ops::Product{t.input(rows, k, 2 / std::sqrt(static_cast<float>(k))),
                         t.weight(k, 64, DType::F32, transposed),
                         output_for(t, rows, 64, rows == 1), t.input(1, 64), rows == 1});
    }
  }
}

// Heads side by side in a and out, and one above another in b.
void batched_product(Trial& t, Index n) {
  for (const DType type : kTypes) {
    const ConstMatrixRef a = t.input(n, 15);
    const ConstMatrixRef b = t.weight(15, 6, type, type == DType::F16);
    const MatrixRef out = t.output(n, 18);
    t.run(ops::Product{a.col_range(0, 5), b.row_range(0, 5), out.col_range(0, 6), t.input(1, 6),
                       false, 3, 5, 5 * b.row_stride, 6});
  }
}

// As a layer uses it: a norm before three products side by side, and a gated activation before one
// that adds to the stream.
void projection(Trial& t, Index n) {
  const Index rows = few(n);
  const Index width = n % 32 == 0 ? 32 : 11;
  const Index depth = std::min<Index>(n, 64) + 8;
  const float small = 1 / std::sqrt(static_cast<float>(depth));
  for (const DType type : kTypes) {
    const MatrixRef normalized = t.working_space(rows, depth);
    const ConstMatrixRef b = t.weight(3 * depth, width, type, false);
    t.run(ops::Projection{
        ops::Normalize{t.input(rows, depth, 4), normalized, ops::NormKind::Layer, 0.1F,
                       t.input(1, depth, small), t.input(1, depth, small)},
        {normalized, b.row_range(0, depth), t.output(rows, 3 * width).col_range(0, width),
         t.input(1, 3 * width).col_range(0, width), false, 3, 0, depth * b.row_stride, width,
         width}});
    const MatrixRef neurons = t.working_space(rows, depth);
    t.run(ops::Projection{ops::Activate{t.input(rows, depth, 2), neurons, ops::Activation::Silu,
                                        t.input(rows, depth, small)},
                          {neurons, t.weight(depth, width, type, true),
                           t.working_space(rows, width), t.input(1, width)},
                          t.output(rows, width, -1, 1)});
  }
}

void gather(Trial& t, Index n) {
  for (int form = 0; form < 6; ++form) {
    const auto indices = draw_indices(t, few(n), n);
    t.run(ops::Gather{t.weight(n, n, kTypes[form / 2], form % 2 == 1), indices, t.output(few(n), n),
                      1.5F});
  }
}

void combine(Trial& t, Index n) {
  for (int form = 0; form < 6; ++form) {
    const Index cols = form < 3 ? n : few(n);
    t.run(ops::Combine{t.weight(n, cols, kTypes[form / 2], form % 2 == 1),
                       output_for(t, n, cols, form % 3 == 0), -0.7F, form % 3 == 0});
  }
  t.run(ops::Combine{t.input(1, n).repeated(5), t.output(5, n)});
}

// A backend may run neighbouring copies at once, but only those that do not depend on each other.
void consecutive_copies(Trial& t, Index n) {
  const Index rows = few(n);
  const MatrixRef x = t.output(rows + 3, 12, -1, 1);
  const MatrixRef y = t.output(rows + 3, 12, -1, 1);
  const auto any_block = [&](const MatrixRef& of) {
    const Index row = t.random().below(4);
    return of.block(row, t.random().below(10), rows, 3);
  };
  for (int i = 0; i < 24; ++i) {
    const bool forwards = t.random().below(2) == 0;
    t.run(ops::Combine{any_block(forwards ? x : y), any_block(forwards ? y : x), 0.5F, i % 2 == 0});
  }
  const ConstMatrixRef source = t.input(1, 50);
  const MatrixRef spread = t.output(50, 2);
  for (Index i = 0; i < 50; ++i)
    t.run(ops::Combine{source.col_range(i, 1).repeated(2).transposed(), spread.row_range(i, 1)});
}

void normalize(Trial& t, Index n) {
  const Index rows = few(n);
  for (const auto kind : {ops::NormKind::None, ops::NormKind::Layer, ops::NormKind::Rms}) {
    t.run(ops::Normalize{t.input(rows, n, 4), t.output(rows, n), kind, 0.25F, t.input(1, n),
                         t.input(1, n), t.output(rows, 1)});
    t.run(
        ops::Normalize{t.input(3, n), t.output(3, n), kind, 0, {}, {}, t.output(3, 1, 1, 2), true});
    // In place, and far enough from zero to catch a variance taken as E[x²] - E[x]².
    const MatrixRef x = t.output(3, n, 20, 22);
    t.run(ops::Normalize{x, x, kind, 1e-2F});
  }
}

void activate(Trial& t, Index n) {
  using enum ops::Activation;
  for (const auto kind : {Gelu, GeluTanh, Relu, Silu, Solu, SoftCap}) {
    t.run(ops::Activate{t.input(few(n), n, 5), t.output(few(n), n), kind, t.input(few(n), n), 3});
    const MatrixRef x = t.output(2, n, -200, 200);
    t.run(ops::Activate{x, x, kind, {}, 30});
  }
}

void rotate(Trial& t, Index n) {
  for (const Index pairs : {3, 33}) {
    std::vector<float> frequencies(pairs);
    for (float& frequency : frequencies) frequency = t.random().uniform(0, 1);
    const Index d_head = pairs == 3 ? 9 : 66;
    for (const bool adjacent : {false, true}) {
      const auto positions = draw_indices(t, n, 100'000);
      t.run(ops::Rotate{t.output(n, 2 * d_head, -1, 1), d_head, positions, frequencies, adjacent,
                        1.25F});
    }
  }
}

ops::AttentionRow attention_row(Trial& t, Index n, Index start, Index heads, Index d_head) {
  const Index width = ceil_div(heads, 2) * d_head;
  ops::AttentionRow row{t.input(n, heads * d_head, 2), t.input(n, width, 2), t.input(n, width)};
  if (start > 0) row.prefix_k = t.input(start, width, 2);
  if (start > 0) row.prefix_v = t.input(start, width);
  return row;
}

// Ragged rows in one call, each asking for something else.
void attention(Trial& t, Index n) {
  for (const bool windowed : {false, true}) {
    const Index d_head = windowed ? 35 : 5;
    std::vector rows{attention_row(t, n, 0, few(n) == n ? 4 : 1, d_head),
                     attention_row(t, n, 7, 1, d_head), attention_row(t, 2, n, 4, d_head),
                     attention_row(t, 3, 0, 2, d_head)};
    for (int i = 0; i < 3; ++i) rows[i].z = t.output(rows[i].q.rows, rows[i].q.cols);
    rows[1].scores = t.output(n, 7 + n);
    rows[1].pattern = t.output(n, 7 + n);
    rows[2].scores = t.output(8, n + 2);
    rows[3].pattern = t.output(6, 3);
    t.run(ops::Attention{rows, d_head, 0.3F, windowed ? 2.0F : 0, windowed ? 9 : 0});
  }
}

// Rows of one model, as a batch has them: two key heads for four query heads, and ragged.
void grouped_attention(Trial& t, Index n) {
  const Index d_head = n % 32 == 0 ? 32 : 6;
  std::vector rows{attention_row(t, std::min<Index>(n, 40), 0, 4, d_head),
                   attention_row(t, 3, std::min<Index>(n, 150), 4, d_head)};
  for (ops::AttentionRow& row : rows) row.z = t.output(row.q.rows, row.q.cols);
  t.run(ops::Attention{rows, d_head, 0.1F});
}

// An edited matrix is taken as it is, with no mask.
void edited_attention(Trial& t, Index n) {
  std::vector<ops::AttentionRow> rows;
  for (const From from : {From::Scores, From::Scores, From::Pattern}) {
    ops::AttentionRow& row = rows.emplace_back(attention_row(t, few(n), n, 2, 3));
    row.from = from;
    row.z = t.output(few(n), 6);
    (from == From::Scores ? row.scores : row.pattern) =
        t.output(2 * few(n), n + few(n), -0.5F, 0.5F);
  }
  rows[0].pattern = t.output(2 * few(n), n + few(n));
  t.run(ops::Attention{rows, 3, 0.3F, 2, 2});
}

// Scores so low that any finite stand-in for the mask would beat them.
void low_scores(Trial& t, Index n) {
  const std::array<ops::AttentionRow, 1> rows{
      {{.q = t.input(n, 1, [] { return 0x1p100F; }),
        .k = t.input(n, 1, [&] { return -static_cast<float>(1 + t.random().below(3)); }),
        .pattern = t.output(n, n)}}};
  t.run(ops::Attention{rows, 1});
}

void predict(Trial& t, Index n) {
  for (const float centre : {0.0F, 1000.0F}) {
    const Index rows = centre == 0 ? few(n) : 2;
    const Index cols = centre == 0 ? n : 3 * n;
    // Few distinct values, for ties.
    const ConstMatrixRef logits = t.input(
        rows, cols, [&] { return centre + static_cast<float>(t.random().below(41) - 20) / 4; });
    auto targets = draw_indices(t, rows, cols);
    if (rows > 1) targets[1] = -1;
    for (const Index top_k : {Index{0}, std::min<Index>(cols, centre == 0 ? 3 : 40)}) {
      std::vector<float> log_probs(rows);
      std::vector<std::int32_t> top_ids(rows * top_k);
      std::vector<float> top_log_probs(rows * top_k);
      t.run(ops::Predict{logits, targets, log_probs, top_k, top_ids, top_log_probs});
      for (Index i = 0; i < rows; ++i)
        t.record(targets[i] < 0 ? static_cast<float>(std::isnan(log_probs[i])) : log_probs[i]);
      for (const std::int32_t id : top_ids) t.record(static_cast<float>(id));
      for (const float log_prob : top_log_probs) t.record(log_prob);
    }
  }
}

void top_k(Trial& t, Index n) {
  for (const Index k : {Index{1}, std::min<Index>(n, 12)}) {
    const Index rows = k == 1 ? n : 2;
    const ConstMatrixRef x =
        t.input(rows, n, [&] { return static_cast<float>(t.random().below(41) - 30); });
    std::vector<std::int32_t> columns(rows * k);
    std::vector<float> values(rows * k);
    t.run(ops::TopK{x, k, columns, values});
    for (const std::int32_t column : columns) t.record(static_cast<float>(column));
    for (const float value : values) t.record(value);
  }
}

void block_norms(Trial& t, Index n) {
  t.run(ops::BlockNorms{t.input(n, 3 * 5), t.output(n, 3), true});
  for (const bool centre : {false, true})
    t.run(ops::BlockNorms{t.input(3, 2 * n), t.output(3, 2), centre});
}

void max_pool(Trial& t, Index n) {
  for (const Index size : {1, 4}) {
    const ConstMatrixRef weights =
        t.input(n + 1, 1, [&] { return t.random().uniform(0, 3); }).transposed();
    for (const ConstMatrixRef& by : {weights, ConstMatrixRef{}}) {
      t.run(ops::MaxPool{t.input(n, n + 1), t.output(ceil_div(n, size), ceil_div(n + 1, size)),
                         size, by});
    }
  }
}

// Copies come in any order, so each is recorded under its unit and window.
void record_copies(Trial& t, const ops::Survey& op) {
  const std::vector<Index> places = t.read(op.places, op.x.cols * std::ssize(op.windows));
  const Index copied = t.read(op.copied, 1)[0];
  const std::vector<float> copies = t.read(op.copies, op.x.rows * op.x.cols);
  t.record(static_cast<float>(copied));
  for (std::size_t i = 0; i < places.size(); ++i) {
    const ops::SurveyWindow& window = op.windows[i % op.windows.size()];
    const Index length = window.end - window.first;
    const bool inside = places[i] >= 0 && places[i] + length <= std::ssize(copies);
    t.record(places[i] == -1 ? 0 : inside ? 1 : NAN);
    for (Index j = 0; inside && j < length; ++j) t.record(copies[places[i] + j]);
  }
}

// The bars are set so that each reason to want a window decides some of them.
void survey(Trial& t, Index n) {
  using namespace levels;
  for (const auto& [length, units] : {std::pair<Index, Index>(n, 3), {3, n + 70}}) {
    Random& random = t.random();
    const auto end = static_cast<std::int32_t>(length);
    const std::array<ops::SurveyWindow, 3> windows{
        {{0, 0, end}, {end, end + 1, end + 3}, {end + 3, end + 3, end + 4}}};
    const Index rows = length + 4;
    const auto priorities = draw_indices(t, rows, 1 << 24);
    auto terms = draw_indices(t, rows + 5, 2 * rows);
    for (ops::SketchTerm& term : terms) term -= static_cast<std::int32_t>(rows);
    const std::array<std::int32_t, 5> starts{0, 2, 2, 5, end + 9};
    const ConstMatrixRef x = t.input(rows, units, [&] {
      return random.below(3) == 0 ? bin_edge(static_cast<int>(random.below(kSideBins + 80)) + 30) /
                                        64 * (random.below(20) == 0 ? 0.0F : 1.0F)
                                  : random.uniform(-2, 2);
    });
    const ConstMatrixRef bars = t.input(units, kBars, [&, cell = 0]() mutable {
      const int column = cell++ % kBars;
      return column == kPeakBar                                   ? random.uniform(1.5, 9)
             : column == kPositiveBars || column == kNegativeBars ? random.uniform(0.1F, 0.5F)
                                                                  : random.uniform(0, 1 << 22);
    });
    const ops::Survey op{x,
                         windows,
                         priorities,
                         terms,
                         starts,
                         7,
                         bars,
                         t.output(units, kBins, 0, 1),
                         t.output(4, units, -1, 1),
                         t.array<float>(rows * units, NAN),
                         t.array<Index>(1, 0),
                         t.array<Index>(3 * units, -2)};
    t.run(op);
    record_copies(t, op);
  }
}

}  // namespace

const std::vector<Case>& all_cases() {
  static const std::vector<Case> cases = [] {
    std::vector<Case> all{{"product", product, Rounds::Products},
                          {"aligned product", aligned_product, Rounds::Products},
                          {"short product", short_product, Rounds::Products},
                          {"batched product", batched_product, Rounds::Products},
                          {"projection", projection, Rounds::Products},
                          {"gather", gather},
                          {"combine", combine},
                          {"consecutive copies", consecutive_copies},
                          {"normalize", normalize},
                          {"activate", activate},
                          {"rotate", rotate},
                          {"attention", attention, Rounds::Attention},
                          {"grouped attention", grouped_attention, Rounds::Attention},
                          {"edited attention", edited_attention},
                          {"low scores", low_scores},
                          {"predict", predict},
                          {"top k", top_k},
                          {"block norms", block_norms},
                          {"max pool", max_pool},
                          {"survey", survey}};
    std::ranges::copy(training_cases(), std::back_inserter(all));
    std::ranges::copy(sparse_cases(), std::back_inserter(all));
    return all;
  }();
  return cases;
}

}  // namespace residua::check
