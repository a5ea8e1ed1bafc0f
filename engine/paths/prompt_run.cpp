#include "engine/paths/prompt_run.h"

#include "engine/model/forward.h"

namespace residua {

PromptRun run_prompt(const std::shared_ptr<const Model>& model, const PromptRunRequest& request,
                     const Task& task) {
  RowPlan plan{.ids = request.prompt.ids,
               .attention_layers = request.attention_layers,
               .losses = request.losses,
               .top_k = request.top_k};
  for (const Site site : request.sites) plan.keep.push_back({site});
  return {forward(*model, plan, task), model, request.prompt,
          model->provenance(request.prompt.has_start_token)};
}

}  // namespace residua
