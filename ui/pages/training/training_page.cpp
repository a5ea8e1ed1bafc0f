#include "ui/pages/training/training_page.h"

#include <QStackedWidget>

#include "ui/pages/training/evaluation_tab.h"
#include "ui/pages/training/run_tab.h"
#include "ui/pages/training/series_tab.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

TrainingPage::TrainingPage(Workbench& bench) {
  auto* views = new Segments("Training view", {"Train", "Checkpoints", "Evaluate"});
  auto* run = new RunTab(bench);
  auto* series = new SeriesTab(bench);
  auto* stack = new QStackedWidget;
  stack->addWidget(run);
  stack->addWidget(series);
  stack->addWidget(new EvaluationTab(bench));
  QVBoxLayout* column = make_column(8);
  column->addWidget(views);
  column->addWidget(stack, 1);
  setLayout(column);
  views->on_choice([stack](int index) { stack->setCurrentIndex(index); });
  connect(run, &RunTab::checkpoints_wanted, this, [=](const QString& folder) {
    views->set_current(1);
    stack->setCurrentWidget(series);
    series->open(folder);
  });
}

}  // namespace residua::ui
