#include "engine/paths/discovery/graph_target.h"

#include "engine/model/backward.h"
#include "engine/model/forward.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

RowPlan plan_scaling(const FoldedModel& model, const Tape& tape, const UnitScaling& scaling) {
  Backend& backend = *model.model().backend;
  Index position = tape.size() - 1;
  Index layer = model.architecture().n_layers;
  std::vector<Handle> handles;
  for (const UnitAt& member : scaling.members) {
    handles.push_back(space_named(member.unit.space).handle(model, member.unit));
    position = std::min(position, member.position);
    layer = std::min(layer, handles.back().site.layer);
  }
  RowPlan plan{.ids = {tape.ids().begin() + position, tape.ids().end()},
               .start_layer = layer,
               .start_residual = tape.stream(layer).row_range(position, tape.size() - position),
               .final_positions = 1};
  for (Index each = 0; position > 0 && each < model.architecture().n_layers; ++each) {
    const AttentionInputs in = tape.heads(each);
    plan.prefix.push_back({{}, {in.k.row_range(0, position)}, {in.v.row_range(0, position)}});
  }
  for (std::size_t i = 0; i < handles.size(); ++i) {
    const auto scale = [&backend, handle = handles[i], factor = scaling.factor,
                        row = scaling.members[i].position - position](const MatrixRef& x,
                                                                      const Matrix& source) {
      const Matrix own = source.row_range(row, 1);
      const Tensor values = backend.clone(handle.read(own));
      backend.run(ops::Combine{values, values, factor});
      handle.write(x.row_range(row, 1), own, values);
    };
    plan.edits.push_back(handles[i].edit(scale));
  }
  return plan;
}

}  // namespace

GraphTarget::GraphTarget(const Model& model, const Answer& answer) : model_(model) {
  std::vector<float> weights{1, -1};
  if (answer.versus) {
    tokens_ = {answer.token, *answer.versus};
  } else {
    const Index size = model.architecture.d_vocab_out;
    weights.assign(size, -1 / static_cast<float>(size));
    weights.at(answer.token) += 1;
  }
  weights_ = model.backend->upload(weights, std::ssize(weights));
}

std::vector<float> GraphTarget::values(const ConstMatrixRef& finals) const {
  Backend& backend = *model_.backend;
  return (Matrix::of(backend, unembed(model_, finals, tokens_)) *
          Matrix::of(backend, weights_).transposed())
      .values();
}

Tensor GraphTarget::gradient(const ConstMatrixRef& final_row) const {
  return unembed_gradient(model_, final_row, model_.backend->clone(weights_), tokens_, true);
}

Tape graph_tape(const Model& model, const GraphRequest& request, const std::vector<Site>& sites,
                const Task& task) {
  const RowPlan plan{
      .ids = {request.ids.begin(), request.ids.begin() + request.target.position + 1}};
  return {model, std::span(&plan, 1), sites, {.stop = task.stop, .yield = task.yield}};
}

Tensor finals_after_scaling(const FoldedModel& model, const Tape& tape,
                            const std::vector<UnitScaling>& scalings, const Task& task) {
  constexpr Index kTokensAtOnce = 800;
  Backend& backend = *model.model().backend;
  Tensor finals = backend.tensor(std::ssize(scalings), model.architecture().d_model);
  for (Index done = 0; done < finals.rows;) {
    task.report({"Measuring ablations", done, finals.rows});
    std::vector<RowPlan> plans;
    for (Index tokens = 0; done < finals.rows && tokens < kTokensAtOnce; ++done) {
      RowPlan& plan = plans.emplace_back(plan_scaling(model, tape, scalings[done]));
      plan.keep.push_back({{SiteKind::UnembedIn},
                           [&backend, own = finals.row_range(done, 1)](const ConstMatrixRef& x) {
                             backend.run(ops::Combine{x.row_range(x.rows - 1, 1), own});
                           }});
      tokens += std::ssize(plan.ids);
    }
    forward(model.model(), plans, {.stop = task.stop, .yield = task.yield});
  }
  return finals;
}

std::vector<ScaledOutcome> scale_units(const std::shared_ptr<const Model>& model,
                                       const GraphRequest& request,
                                       const std::vector<UnitScaling>& scalings, const Task& task) {
  const Tensor finals = finals_after_scaling(FoldedModel(model, false),
                                             graph_tape(*model, request, {}, task), scalings, task);
  const std::vector<float> totals = GraphTarget(*model, request.target).values(finals);
  std::vector<float> log_probs(totals.size());
  std::vector<TokenId> best(totals.size());
  std::vector<float> best_log_probs(totals.size());
  model->backend->run(ops::Predict{unembed(*model, finals),
                                   std::vector(totals.size(), request.target.token), log_probs, 1,
                                   best, best_log_probs});
  std::vector<ScaledOutcome> outcomes;
  outcomes.reserve(totals.size());
  for (std::size_t i = 0; i < totals.size(); ++i)
    outcomes.push_back({totals[i], std::exp(log_probs[i]), {best[i], best_log_probs[i]}});
  return outcomes;
}

}  // namespace residua
