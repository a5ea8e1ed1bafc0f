#include "engine/circuits/head_structure.h"

#include "engine/core/error.h"
#include "engine/core/random.h"
#include "engine/model/forward.h"

namespace residua {
namespace {

constexpr Index kShownPositions = 128;
constexpr Index kAveragedPositions = 1024;

}  // namespace

void on_random_tokens(const Model& model, SiteKind kind, Index layers, std::uint64_t seed,
                      const std::function<void(Index, const ConstMatrixRef&)>& use,
                      const Task& task) {
  const std::vector<TokenId> pool = model.vocabulary.ordinary_tokens();
  Random random(seed);
  RowPlan plan{std::vector<TokenId>(std::min(kShownPositions, model.architecture.n_ctx))};
  for (TokenId& id : plan.ids) id = pool[random.below(std::ssize(pool))];
  plan.ids[0] = model.vocabulary.start_token.value_or(plan.ids[0]);
  for (Index layer = 0; layer < layers; ++layer)
    plan.keep.push_back(
        {{kind, layer}, [&use, layer](const ConstMatrixRef& stacked) { use(layer, stacked); }});
  forward(model, plan, task);
}

PositionalPreference positional_preference(const FoldedModel& model, HeadId head,
                                           std::uint64_t seed, const Task& task) {
  PositionalPreference result{.from_weights = model.architecture().positions != Positions::Rotary};
  std::vector<float> scores;
  Index n = std::min(model.architecture().n_ctx, kAveragedPositions);
  if (result.from_weights) {
    const Matrix positions = model.positions().row_range(0, n);
    const LowRank qk = model.positional_qk(head);
    scores = (positions * qk.left * (positions * qk.right).transposed()).values();
  } else {
    const auto keep = [&](Index layer, const ConstMatrixRef& stacked) {
      n = stacked.cols - 1;
      if (layer == head.layer)
        scores =
            model.model().backend->download(stacked.block(head.head * stacked.cols + 1, 1, n, n));
    };
    on_random_tokens(model.model(), SiteKind::Scores, head.layer + 1, seed, keep, task);
  }
  result.side = std::min(n, kShownPositions);
  result.scores.assign(result.side * result.side, NAN);
  // Past a window, every score is masked.
  for (Index offset = 0; offset < result.side && std::isfinite(scores[offset * n]); ++offset) {
    double sum = 0;
    for (Index query = offset; query < n; ++query) {
      sum += scores[query * n + query - offset];
      if (query < result.side)
        result.scores[query * result.side + query - offset] = scores[query * n + query - offset];
    }
    result.by_offset.push_back(static_cast<float>(sum / static_cast<double>(n - offset)));
  }
  return result;
}

std::vector<SingularDirection> singular_directions(const FoldedModel& model,
                                                   const HeadCircuit& circuit, bool of_ov,
                                                   Index count, Index top, const Task& task) {
  const SingularTriples svd = (of_ov ? circuit.ov(model) : circuit.qk(model)).svd();
  std::vector<SingularDirection> directions(std::min(count, std::ssize(svd.values)));
  if (directions.empty())
    throw Error("This matrix is zero, and has no singular directions", "Choose another head");
  const Matrix tokens = circuit.token_vectors(model, task).transposed();
  const Matrix right_vectors = svd.right.row_range(0, std::ssize(directions));
  const Matrix left = svd.left.row_range(0, std::ssize(directions)) * tokens;
  const Matrix right = of_ov ? model.logits(right_vectors) : right_vectors * tokens;
  for (Index i = 0; i < std::ssize(directions); ++i) {
    directions[i].value = svd.values[i];
    for (const int end : {0, 1}) {
      directions[i].left[end] =
          top_tokens(left.row_range(i, 1), model.model().vocabulary, top, end == 1);
      directions[i].right[end] =
          top_tokens(right.row_range(i, 1), model.model().vocabulary, top, end == 1);
    }
  }
  return directions;
}

}  // namespace residua
