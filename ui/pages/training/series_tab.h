#pragma once

#include <QSlider>
#include <QSpinBox>

#include "engine/train/series.h"
#include "ui/pages/training/score_choice.h"
#include "ui/panels/figure_panel.h"
#include "ui/state/live_job.h"
#include "ui/state/workbench.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

/// Any series of checkpoints: a head score against the step, and a slider through them.
class SeriesTab : public QWidget {
  Q_OBJECT

 public:
  explicit SeriesTab(Workbench& bench);

  void open(const QString& source);

 private:
  void refresh();

  Workbench& bench_;
  QLineEdit* source_ = make_field(
      "Series",
      "A folder of checkpoints, or a hub id such as EleutherAI/pythia-70m@step0,step512,step1000");
  QSpinBox* most_ = with_name("Most checkpoints", new QSpinBox);
  QSlider* slider_ = with_name("Checkpoint", new QSlider(Qt::Horizontal));
  QLabel* step_ = make_label({}, "title");
  QPushButton* open_ = make_button("Open this checkpoint");
  ScoreChoice* score_ = new ScoreChoice("Score by checkpoint");
  FigurePanel* curves_ = new FigurePanel(bench_, "Scores by checkpoint");
  FigurePanel* map_ = new FigurePanel(bench_, "Heads at the checkpoint");
  LiveJob<train::ScoredSeries> series_{bench_.jobs, Lane::Background, [this] { refresh(); }};
};

}  // namespace residua::ui
