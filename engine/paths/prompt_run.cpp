#include "engine/paths/prompt_run.h"

#include <algorithm>

#include "engine/model/forward.h"
#include "engine/paths/intervention_plan.h"

namespace residua {

RowPlan plan_of(const Architecture& a, const PromptRunRequest& request) {
  RowPlan plan{.ids = request.prompt.ids,
               .attention_layers = request.traced ? a.n_layers : request.attention_layers,
               .losses = request.losses,
               .top_k = request.top_k};
  for (const Site site : request.sites) plan.keep.push_back({site});
  if (!request.traced) return plan;
  using enum SiteKind;
  for (const Site site : all_sites(a)) {
    if (std::ranges::count(
            std::array{Embed, PosEmbed, Z, Ln1PostScale, MlpOut, ResidPost, UnembedIn}, site.kind) >
        0)
      plan.keep.push_back({site});
  }
  return plan;
}

PromptRun::PromptRun(RowResult result, std::shared_ptr<const Model> of,
                     const PromptRunRequest& request)
    : RowResult(std::move(result)),
      model(std::move(of)),
      prompt(request.prompt),
      provenance(model->provenance(prompt.has_start_token)),
      traced(request.traced) {}

PromptRun run_prompt(const std::shared_ptr<const Model>& model, const PromptRunRequest& request,
                     const Task& task) {
  return {forward(*model, plan_of(model->architecture, request), task), model, request};
}

PromptRun intervene(const std::shared_ptr<const PromptRun>& before, const PromptRunRequest& request,
                    const Interventions& interventions, const Task& task) {
  const InterventionPlan changes(*before, interventions, task);
  RowPlan plan = plan_of(before->model->architecture, request);
  changes.add_to(plan);
  PromptRun run(forward(*before->model, plan, task), before->model, request);
  run.interventions = interventions;
  run.unchanged = before;
  interventions.record_in(run.provenance);
  return run;
}

}  // namespace residua
