#pragma once

#include <QWidget>

#include "engine/train/series.h"
#include "ui/state/live_job.h"
#include "ui/state/workbench.h"

class QLabel;
class QLineEdit;
class QPushButton;
class QSlider;
class QSpinBox;

namespace residua::ui {

class FigurePanel;
class ScoreChoice;

/// Any series of checkpoints: a head score against the step, and a slider through them.
class SeriesTab : public QWidget {
  Q_OBJECT

 public:
  explicit SeriesTab(Workbench& bench);

  void open(const QString& source);

 private:
  void refresh();

  Workbench& bench_;
  QLineEdit* source_;
  QSpinBox* most_;
  QSlider* slider_;
  QLabel* step_;
  QPushButton* open_;
  ScoreChoice* score_;
  FigurePanel* curves_;
  FigurePanel* map_;
  LiveJob<train::ScoredSeries> series_;
};

}  // namespace residua::ui
