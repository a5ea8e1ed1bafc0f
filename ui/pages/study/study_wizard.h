#pragma once

#include <QDialog>

#include "ui/state/workbench.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QSpinBox;
class QStackedWidget;

namespace residua::ui {

class ArmList;
class CorpusField;
class Segments;

/// Three steps to a plan, with the SoLU paper's values as defaults.
class StudyWizard : public QDialog {
  Q_OBJECT

 public:
  StudyWizard(Workbench& bench, QWidget* parent);

  /// For a plan that is made elsewhere, so that only its corpus is left to choose.
  void propose(const study::Plan& plan, const QStringList& corpus, int tokens);

 private:
  QWidget* make_arms_step();
  QWidget* make_sample_step();
  QWidget* make_raters_step();
  study::Plan plan() const;
  void refresh();
  void go_to(int step);
  void advance();

  Workbench& bench_;
  QStackedWidget* steps_;
  QLabel* heading_;
  QLabel* forecast_;
  QLabel* problem_;
  QPushButton* back_;
  QPushButton* next_;
  ArmList* arms_;
  QWidget* scan_ = nullptr;
  QLabel* to_scan_ = nullptr;
  CorpusField* corpus_ = nullptr;
  Segments* task_ = nullptr;
  QLabel* task_hint_ = nullptr;
  QSpinBox *tokens_{}, *neurons_{}, *dead_{}, *before_{}, *after_{}, *seed_{}, *overlap_{},
      *seconds_{};
  QLineEdit *layers_{}, *raters_{}, *file_{};
  QCheckBox *whole_words_{}, *guess_{};
  QComboBox *like_training_{}, *space_{};
};

}  // namespace residua::ui
