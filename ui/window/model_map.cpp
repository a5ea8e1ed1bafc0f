#include "ui/window/model_map.h"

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
    present(
        scores ? head_map(scores, score, open->source, true) : blank_head_map(open->architecture()),
        {});
    set_title(scores ? title_of(score) : accessibleName());
  });
}

}  // namespace residua::ui
