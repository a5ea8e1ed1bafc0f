#include <QStackedWidget>

#include "ui/pages/training/parts.h"
#include "ui/pages/training/series_tab.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

QWidget* make_training_page(Workbench& bench) {
  auto* tabs = new Segments("Training view", {"Train", "Checkpoints", "Evaluate"});
  auto* stack = new QStackedWidget;
  auto* series = new SeriesTab(bench);
  stack->addWidget(make_run_tab(bench, [=](const QString& folder) {
    tabs->choose(stack->indexOf(series));
    series->open(folder);
  }));
  stack->addWidget(series);
  stack->addWidget(make_evaluation_tab(bench));
  tabs->on_choice([stack](int index) { stack->setCurrentIndex(index); });
  return make_box(make_column(8, {tabs, {stack, 1}}));
}

}  // namespace residua::ui
