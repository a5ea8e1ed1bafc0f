#pragma once

#include <QWidget>

#include "engine/train/comparison.h"
#include "ui/state/live_job.h"
#include "ui/state/workbench.h"

class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QSpinBox;

namespace residua::ui {

class CorpusField;
class FigurePanel;
class ScoreChoice;

/// A recipe, a corpus and a folder; start, pause and resume; and the curves as they grow.
class RunTab : public QWidget {
  Q_OBJECT

 public:
  explicit RunTab(Workbench& bench);

 signals:
  void checkpoints_wanted(const QString& folder);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  struct Shown {
    std::string folder;
    train::Log log;
    std::optional<train::Comparison> comparison;
  };

  QWidget* make_form();
  QLayout* make_actions();
  void choose(const QString& source);
  void start();
  void refresh();
  void show_figures();

  Workbench& bench_;
  std::optional<train::Recipe> recipe_;
  QComboBox* recipes_;
  CorpusField* corpus_;
  QLineEdit* folder_;
  QSpinBox* steps_;
  QLabel* about_;
  QWidget* fields_ = nullptr;
  QPushButton* go_;
  QPushButton* open_;
  QPushButton* checkpoints_;
  FigurePanel* losses_;
  FigurePanel* heads_;
  ScoreChoice* score_;
  LiveJob<Shown> run_;
};

}  // namespace residua::ui
