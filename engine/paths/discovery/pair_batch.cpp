#include "engine/paths/discovery/pair_batch.h"

#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "engine/model/tape.h"
#include "engine/model/workload.h"
#include "engine/paths/tasks/sweep.h"

namespace residua {

PairBatch::PairBatch(const Model& model, const PromptTask& prompts, Span rows, const Task& task)
    : backend_(*model.backend), rows_(rows) {
  const std::span pairs = std::span(prompts.rows).subspan(rows.first, rows.count);
  std::vector<RowPlan> shared;
  for (const PromptPair& pair : pairs) {
    if (const Index first = first_difference(pair); first > 0)
      shared.push_back({.ids = {pair.clean.ids.begin(), pair.clean.ids.begin() + first},
                        .attention_layers = model.architecture.n_layers});
  }
  const std::vector<RowResult> prefixes = forward(model, shared, task);
  auto prefix = prefixes.begin();
  for (const PromptPair& pair : pairs) {
    const Index first = first_difference(pair);
    own_.push_back({RowScorer(model, pair, prompts.metric)});
    Row& row = own_.back();
    for (const std::vector<TokenId>& more : row.scorer.continuations()) {
      const Span read = row.scorer.read(std::ssize(row.sequences));
      Sequence& sequence = row.sequences.emplace_back();
      for (const int side : {0, 1}) {
        const std::vector<TokenId>& whole = (side == 0 ? pair.clean : pair.corrupt).ids;
        sequence.ids.at(side).assign(whole.begin() + first, whole.end());
        sequence.ids.at(side).insert(sequence.ids.at(side).end(), more.begin(), more.end());
      }
      if (first > 0) sequence.prefix = prefix->attention;
      sequence.read = {size() + read.first - first, read.count};
      for (const std::int32_t position : Span{first, read.end() - first}.positions())
        positions_.push_back(position);
    }
    if (first > 0) ++prefix;
  }
}

Index PairBatch::tokens_of(const PromptPair& row) {
  Index tokens = 0;
  for (const std::vector<TokenId>& more : continuations_of(row))
    tokens += row.length() - first_difference(row) + std::ssize(more);
  return tokens;
}

std::vector<Span> PairBatch::split(const PromptTask& prompts, Index tokens) {
  // A shared position is cheap, but its keys and values are held, so it counts for a little.
  constexpr Index kSharedPerToken = 8;
  std::vector<Span> batches;
  for (Index row = 0, filled = 0; row < prompts.size(); ++row) {
    const PromptPair& pair = prompts.rows[row];
    pair.require_difference();
    const Index cost = tokens_of(pair) + first_difference(pair) / kSharedPerToken;
    if (batches.empty() || filled + cost > tokens) {
      batches.push_back({row, 0});
      filled = 0;
    }
    ++batches.back().count;
    filled += cost;
  }
  return batches;
}

std::vector<RowPlan> PairBatch::plans(Side side, Index copies) const {
  std::vector<RowPlan> all;
  for (Index copy = 0; copy < copies; ++copy) {
    for (const Row& row : own_) {
      for (const Sequence& each : row.sequences)
        all.push_back({.ids = each.ids.at(side == Side::Clean ? 0 : 1), .prefix = each.prefix});
    }
  }
  return all;
}

std::vector<RowPlan> PairBatch::narrow_plans(Side side, Index copies) const {
  std::vector<RowPlan> all = plans(side, copies);
  for (auto plan = all.begin(); plan != all.end();) {
    for (const Row& row : own_) {
      for (const Sequence& each : row.sequences) (plan++)->final_positions = each.read.count;
    }
  }
  return all;
}

std::vector<Matrix> PairBatch::read_by(const Row& row, const Tensor& finals) const {
  std::vector<Matrix> all;
  for (const Sequence& each : row.sequences) {
    std::vector<std::int32_t> picked;
    for (Index start = 0; start < finals.rows; start += size())
      std::ranges::copy(Span{start + each.read.first, each.read.count}.positions(),
                        std::back_inserter(picked));
    all.push_back(Matrix::of(backend_, finals).picked(picked));
  }
  return all;
}

void PairBatch::score_clean(const Tensor& finals, Measurement& measured) {
  for (Index i = 0; i < rows_.count; ++i) {
    const Score score = own_[i].scorer.score_clean(read_by(own_[i], finals));
    measured.clean[rows_.first + i] = measured.after[rows_.first + i] = score.value;
    measured.correct[rows_.first + i] = measured.correct_after[rows_.first + i] = score.correct;
  }
}

std::vector<std::vector<Score>> PairBatch::score(const Tensor& finals) const {
  std::vector<std::vector<Score>> scores;
  scores.reserve(own_.size());
  for (const Row& row : own_) scores.push_back(row.scorer.score(read_by(row, finals)));
  return scores;
}

Tensor PairBatch::gradient(const Tensor& finals) const {
  Tensor d_finals = backend_.zeros(finals.rows, finals.cols);
  for (const Row& row : own_) {
    const std::vector<Tensor> gradients = row.scorer.gradient(read_by(row, finals));
    for (std::size_t n = 0; n < gradients.size(); ++n) {
      const Span read = row.sequences[n].read;
      for (Index run = 0; run < finals.rows / size(); ++run)
        backend_.run(ops::Combine{gradients[n].row_range(run * read.count, read.count),
                                  d_finals.row_range(run * size() + read.first, read.count)});
    }
  }
  return d_finals;
}

Index tokens_in_edge_batch(const Model& model, const PromptTask& prompts) {
  const Architecture& a = model.architecture;
  // The tape, every writer's output, two runs' own copies of them, and one layer's readers.
  const auto bytes_for = [&](Index tokens, Index copies) {
    const Index widths = a.n_layers * (a.n_heads + 5) + 3 * a.n_heads;
    return Tape::bytes_for(a, copies * tokens) + 4 * tokens * widths * a.d_model;
  };
  const PromptPair& longest = *std::ranges::max_element(prompts.rows, {}, PairBatch::tokens_of);
  const Index prefix = 4 * first_difference(longest) * a.n_layers * 3 * a.n_heads * a.d_head;
  require_memory(*model.backend, bytes_for(PairBatch::tokens_of(longest), 1) + prefix,
                 "Following the edges of a row of " + counted(longest.length(), "token"),
                 "Use shorter prompts, or close other models or programs");
  Index tokens = model.backend->is_host() ? 80 : 1024;
  for (const Index free = model.backend->free_memory();
       tokens > 1 && 2 * bytes_for(tokens, kRunsInEdgeBatch) > free;)
    tokens /= 2;
  return tokens;
}

void for_each_pair_batch(const Model& model, const PromptTask& prompts, Index tokens,
                         const Task& task, const std::function<void(PairBatch&)>& use) {
  Index pooled = 0;
  for (const Span rows : PairBatch::split(prompts, tokens)) {
    PairBatch batch(model, prompts, rows, task);
    // The blocks that earlier batches left in the pool would lie idle beside this one's own.
    if (batch.size() > pooled || 5 * batch.size() < 4 * pooled) {
      if (pooled > 0) model.backend->release_host_memory();
      pooled = batch.size();
    }
    use(batch);
  }
}

}  // namespace residua
