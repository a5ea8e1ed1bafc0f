#include "engine/train/loss.h"

#include <algorithm>
#include <numeric>

#include "engine/model/backward.h"
#include "engine/model/forward.h"

namespace residua::train {
namespace {

// Logits are made and used up a few rows at a time, so that they stay in the cache.
constexpr Index kLogitsInCache = 1 << 20;

Index logit_rows(const Model& model) {
  return std::max<Index>(kLogitsInCache / model.architecture.d_vocab_out,
                         model.backend->is_host() ? 256 : 4096);
}

// Each token but a row's last is read, and each but its first is predicted.
struct NextTokens {
  explicit NextTokens(std::span<const Row> rows) {
    for (const Row& row : rows) {
      plans.push_back({.ids = {row.begin(), row.end() - 1}});
      targets.insert(targets.end(), row.begin() + 1, row.end());
    }
  }

  std::vector<RowPlan> plans;
  std::vector<TokenId> targets;
};

}  // namespace

double loss_and_gradient(const Parameters& parameters, std::span<const Row> rows,
                         const MatrixRef& gradient) {
  const Model& model = parameters.model();
  Backend& backend = *model.backend;
  const NextTokens batch(rows);
  const Tape tape(model, batch.plans, Tape::sites_for_weights(model.architecture));
  const WeightGradients weights = [&](const Weight& weight) {
    const bool is_fixed =
        weight.data == model.weights.pos_embed.data && !parameters.trains_positions();
    return is_fixed ? MatrixRef{} : parameters.beside(weight, gradient);
  };

  const Tensor finals = tape[{SiteKind::UnembedIn}];
  const Tensor d_finals = backend.tensor(finals.rows, finals.cols);
  const Index step = std::min(logit_rows(model), tape.size());
  const Tensor ones = backend.upload(std::vector<float>(step, 1), step);
  std::vector<float> losses(tape.size());
  for (Index first = 0; first < tape.size(); first += step) {
    const Index count = std::min(step, tape.size() - first);
    const MatrixRef x = finals.row_range(first, count);
    const Tensor logits = unembed(model, x);
    backend.run(ops::LossGradient{logits, std::span(batch.targets).subspan(first, count),
                                  std::span(losses).subspan(first, count),
                                  1 / static_cast<float>(tape.size())});
    backend.run(ops::Combine{unembed_gradient(model, x, logits), d_finals.row_range(first, count)});
    linear_weight_gradients(backend, x, model.weights.unembed, logits, weights, ones, first > 0);
  }
  backward(tape, {.seeds = {{{SiteKind::UnembedIn}, d_finals}}, .weights = weights});
  return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(tape.size());
}

double loss_on(const Model& model, std::span<const Row> rows, const Task& task) {
  const Index length = std::ssize(rows.front()) - 1;
  const Index at_once = std::max<Index>(logit_rows(model) / length, 1);
  double sum = 0;
  for (Index first = 0; first < std::ssize(rows); first += at_once) {
    task.check();
    const NextTokens batch(rows.subspan(first, std::min(at_once, std::ssize(rows) - first)));
    std::vector<float> log_probs(batch.targets.size());
    const auto predict = [&](const ConstMatrixRef& x) {
      model.backend->run(ops::Predict{unembed(model, x), batch.targets, log_probs});
    };
    forward(model, batch.plans, {}, {.keep = {{{SiteKind::UnembedIn}, predict}}});
    sum -= std::accumulate(log_probs.begin(), log_probs.end(), 0.0);
  }
  return sum / static_cast<double>(std::ssize(rows) * length);
}

}  // namespace residua::train
