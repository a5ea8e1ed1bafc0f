#include "engine/paths/intervention_plan.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/model/folding.h"
#include "engine/model/forward.h"
#include "engine/paths/prompt_pairs.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

using Kind = Intervention::Kind;

Prompt shuffled(Prompt prompt, std::uint64_t seed) {
  Random random(seed);
  const Index first = prompt.has_start_token ? 1 : 0;
  for (Index i = std::ssize(prompt.ids) - 1; i > first; --i)
    std::swap(prompt.ids[i], prompt.ids[first + random.below(i - first + 1)]);
  return prompt;
}

}  // namespace

Handle handle_on(const Component& target, const FoldedModel& model) {
  if (const std::optional<Unit> unit = target.as_unit())
    return space_named(unit->space).handle(model, *unit);
  return Handle::on_columns(*model.model().backend, {SiteKind::MlpOut, target.layer}, 0,
                            model.architecture().d_model);
}

Edit edit_setting(const Handle& handle, const Matrix& values, const std::vector<Index>& positions) {
  return handle.edit([handle, values, positions](const MatrixRef& x, const Matrix& source) {
    const ConstMatrixRef all =
        values.rows == x.rows ? ConstMatrixRef(values) : values.repeated(x.rows);
    if (positions.empty()) handle.write(x, source, all);
    for (const Index position : positions)
      handle.write(x.row_range(position, 1), source.row_range(position, 1),
                   all.row_range(position, 1));
  });
}

InterventionPlan::InterventionPlan(const PromptRun& before, const Interventions& interventions,
                                   const Task& task)
    : before_(before), interventions_(interventions) {
  const Model& model = *before.model;
  const Prompt& mean_over = interventions.reference ? *interventions.reference : before.prompt;
  const Prompt drawn_from =
      interventions.reference ? mean_over : shuffled(before.prompt, interventions.seed);
  std::array references{RowPlan{.ids = mean_over.ids}, RowPlan{.ids = drawn_from.ids}};
  const FoldedModel folded(before.model, interventions.folded);
  std::vector<std::pair<const Intervention*, Handle>> ablations;
  for (const Intervention& each : interventions.list) {
    // This refuses any name, and any number past the prompt.
    each.placed({}, before.length());
    // It may have been made for another model. Parsing refuses a part that this one lacks.
    Intervention::parse(each.spelling(), model.architecture);
    if (each.kind == Kind::Resample)
      require_equal_length(model.vocabulary, before.prompt, drawn_from, "prompt", "reference");
    if (!each.ablates()) continue;
    const Site site = ablations.emplace_back(&each, handle_on(*each.target, folded)).second.site;
    if (each.kind != Kind::Zero) references[each.kind == Kind::Resample].keep.push_back({site});
  }
  const std::vector<RowResult> results = forward(model, references, task);
  const Index first = mean_over.has_start_token && mean_over.ids.size() > 1 ? 1 : 0;
  for (const auto& [each, handle] : ablations) {
    Matrix values = handle.zero;
    if (each->kind != Kind::Zero) {
      values = handle.read(
          Matrix::of(*model.backend, results[each->kind == Kind::Resample].sites.at(handle.site)));
    }
    if (each->kind == Kind::Mean) values = values.row_range(first, values.rows - first).mean_row();
    edits_.push_back(edit_setting(handle, values, each->positions));
    const std::optional<Unit> unit = each->target->as_unit();
    if (!unit || !is_feature_space(unit->space)) continue;
    const auto input = std::make_shared<Tensor>();
    set_features_.push_back({*unit, each->positions, values.values(), input});
    edits_.push_back(handle.edit([input](const MatrixRef&, const Matrix& source) {
      *input = source.backend->clone(source);
    }));
  }
}

// The writer's output is negated as the pass goes by it, and is there by the time of the reader.
void InterventionPlan::cut(const Intervention& each, RowPlan& plan) const {
  const Model& model = *before_.model;
  const Architecture& a = model.architecture;
  const HeadId from = each.edge.from;
  const LayerWeights& w = model.weights.layers[from.layer];
  const Tensor removed = model.backend->tensor(before_.length(), a.d_model);
  const auto negate = [&model, &w, each, from, removed, d_head = a.d_head,
                       folded = interventions_.folded](const ConstMatrixRef& z) {
    Backend& backend = *model.backend;
    const Index col = from.head * d_head;
    const Tensor own = backend.zeros(z.rows, d_head);
    const Tensor constant = folded ? mixed_constant(model, from.layer) : backend.zeros(1, z.cols);
    const auto take = [&](Index first, Index count) {
      const MatrixRef rows = own.row_range(first, count);
      backend.run(
          ops::Combine{ConstMatrixRef(constant).col_range(col, d_head).repeated(count), rows});
      backend.run(ops::Combine{z.block(first, col, count, d_head), rows, -1, true});
    };
    if (each.positions.empty()) take(0, z.rows);
    for (const Index position : each.positions) take(position, 1);
    backend.run(ops::Product{own, w.o.matrix.row_range(col, d_head), removed});
  };
  plan.keep.push_back({{SiteKind::Z, from.layer}, negate});
  if (a.has_output_norms()) {
    plan.keep.push_back(
        {{SiteKind::Ln1PostScale, from.layer}, [&model, &w, removed](const ConstMatrixRef& scale) {
           model.backend->run(ops::Normalize{removed,
                                             removed,
                                             model.architecture.output_norm,
                                             0,
                                             w.ln1_post.gain,
                                             {},
                                             model.backend->clone(scale),
                                             true});
         }});
  }
  plan.head_edits.push_back({each.edge.to, each.edge.input, HeadEdit::Mode::AddToStream, removed});
}

void InterventionPlan::add_to(RowPlan& plan) const {
  const Architecture& a = before_.model->architecture;
  plan.edits.insert(plan.edits.end(), edits_.begin(), edits_.end());
  std::vector<Intervention> cuts;
  for (const Intervention& each : interventions_.list) {
    if (each.kind != Kind::Cut) continue;
    // An edge that is cut twice is taken away once, at the positions of both.
    const auto same = std::ranges::find(cuts, each.edge, &Intervention::edge);
    if (same == cuts.end()) {
      cuts.push_back(each);
    } else if (same->positions.empty() || each.positions.empty()) {
      same->positions.clear();
    } else {
      std::ranges::set_union(std::exchange(same->positions, {}), each.positions,
                             std::back_inserter(same->positions));
    }
  }
  for (const Intervention& each : cuts) cut(each, plan);
  // A pattern is frozen by its queries and keys, so that it can be rebuilt from the run as ever.
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    for (Index head = 0; head < a.n_heads; ++head) {
      if (!interventions_.freezes({layer, head})) continue;
      for (const HeadInput input : {HeadInput::Q, HeadInput::K}) {
        plan.head_edits.push_back({{layer, head},
                                   input,
                                   HeadEdit::Mode::Replace,
                                   before_.attention.at(layer).of(input, head, a.d_head)});
      }
    }
  }
}

}  // namespace residua
