#include "engine/model/readout.h"

#include <algorithm>

#include "engine/model/forward.h"

namespace residua {
namespace {

constexpr Site kLogits{SiteKind::Logits};
// Logits that no plan touches are reduced a few rows at a time: all of them can take gigabytes.
constexpr Index kLogitsAtOnce = 16 << 20;

Weight columns_of(Backend& backend, const Weight& x, std::span<const TokenId> tokens) {
  if (!x || tokens.empty()) return x;
  const Tensor rows = backend.tensor(std::ssize(tokens), x.rows);
  backend.run(ops::Gather{x.transposed(), tokens, rows});
  const Tensor columns = backend.clone(ConstMatrixRef(rows).transposed());
  return {columns, columns.buffer};
}

// `logits` are those of the row's positions from `first` on.
void predict(Backend& backend, const Batch::Row& row, const ConstMatrixRef& logits, Index first) {
  const RowPlan& plan = *row.plan;
  if (!plan.losses && plan.top_k == 0) return;
  const Index k = std::min(plan.top_k, logits.cols);
  std::vector<std::int32_t> targets;
  for (Index next = first + 1; next <= first + logits.rows; ++next) {
    targets.push_back(next < row.length() && plan.ids[next] < logits.cols ? plan.ids[next] : -1);
  }
  std::vector<float> log_probs(logits.rows);
  std::vector<std::int32_t> top_ids(logits.rows * k);
  std::vector<float> top_log_probs(top_ids.size());
  backend.run(ops::Predict{logits, targets, log_probs, k, top_ids, top_log_probs});

  for (Index i = 0; i < logits.rows; ++i) {
    if (plan.losses && first + i + 1 < row.length())
      row.result->token_losses.push_back(-log_probs[i]);
    if (k == 0) continue;
    auto& top = row.result->predictions.emplace_back();
    for (Index j = i * k; j < (i + 1) * k; ++j) top.push_back({top_ids[j], top_log_probs[j]});
  }
}

}  // namespace

Linear unembedding_of(const Model& model, std::span<const TokenId> tokens) {
  const Linear& all = model.weights.unembed;
  return {columns_of(*model.backend, all.matrix, tokens),
          columns_of(*model.backend, all.bias, tokens)};
}

Tensor unembed(const Model& model, const ConstMatrixRef& x, std::span<const TokenId> tokens) {
  Backend& backend = *model.backend;
  const Linear map = unembedding_of(model, tokens);
  Tensor logits = backend.tensor(x.rows, map.matrix.cols);
  backend.run(ops::Product{x, map.matrix, logits, map.bias});
  if (const float cap = model.architecture.logit_cap; cap > 0) {
    backend.run(ops::Activate{logits, logits, Activation::SoftCap, {}, cap});
  }
  return logits;
}

void read_out(const Model& model, const Batch& batch, const ConstMatrixRef& x, const Task& task) {
  const Index most = std::max<Index>(kLogitsAtOnce / model.architecture.d_vocab_out, 64);
  for (const Batch::Row& row : batch.rows()) {
    if (row.last != kLogits) continue;
    const Index chunks = row.touches(kLogits) ? 1 : ceil_div(row.length(), most);
    const Index step = ceil_div(row.length(), chunks);
    for (Index first = 0; first < row.length(); first += step) {
      task.check();
      const Index count = std::min(step, row.length() - first);
      const Tensor logits = unembed(model, x.row_range(row.offset + first, count));
      batch.visit_own(row, kLogits, logits);
      predict(*model.backend, row, logits, first);
    }
  }
}

}  // namespace residua
