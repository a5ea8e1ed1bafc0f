#include "engine/analyses/heads.h"
#include "ui/figures/head_figures.h"
#include "ui/panels/figure_panel.h"
#include "ui/window/parts.h"

namespace residua::ui {

QWidget* make_model_map(Workbench& bench) {
  auto* map = new FigurePanel(bench, kModelMapName);
  QObject::connect(&bench.head_scores, &HeadScoreStore::changed, map, [map, &bench] {
    const ModelPtr& open = bench.models.current();
    const ScoresPtr& scores = bench.head_scores.current();
    if (!open || open->architecture().n_layers == 0) {
      map->present(nullptr, {}, "This model has no heads.");
      return;
    }
    const HeadScore score = bench.head_scores.shown();
    if (!scores) {
      map->present(blank_head_map(open->architecture()), {});
      return map->set_title(kModelMapName);
    }
    Inputs inputs = bench.score_inputs();
    inputs.prompt.no_bos = !bench.head_scores.request().start_token;
    map->present(head_map(figure_of(HeadsAnalysis{.score = score}, scores, inputs)->caption(),
                          *scores, score, true),
                 {});
    map->set_title(label_of(score) +
                   QString(scores->provenance.interventions.empty() ? "" : ", after"));
  });
  return map;
}

}  // namespace residua::ui
