#include "ui/window/model_map.h"

#include "engine/analyses/heads.h"
#include "ui/figures/head_figures.h"

namespace residua::ui {

ModelMap::ModelMap(Workbench& bench) : FigurePanel(bench, "Model map") {
  connect(&bench.head_scores, &HeadScoreStore::changed, this, [this, &bench] {
    const ModelPtr& open = bench.models.current();
    const ScoresPtr& scores = bench.head_scores.scores();
    if (!open || open->architecture().n_layers == 0) {
      present(nullptr, {}, "This model has no heads.");
      return;
    }
    const HeadScore score = bench.head_scores.shown();
    if (!scores) {
      present(blank_head_map(open->architecture()), {});
      return set_title(accessibleName());
    }
    Inputs inputs = bench.inputs();
    inputs.prompt.no_bos = !bench.head_scores.request().start_token;
    present(head_map(figure_of(HeadsAnalysis{.score = score}, scores, inputs)->caption(), *scores,
                     score, true),
            {});
    set_title(label_of(score));
  });
}

}  // namespace residua::ui
