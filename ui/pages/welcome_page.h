#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

class QLabel;
class QLineEdit;
class QVBoxLayout;

namespace residua::ui {

/// The ways to open a model, and some prompts to try on it.
class WelcomePage : public QWidget {
  Q_OBJECT

 public:
  explicit WelcomePage(Workbench& bench);

  void focus_name_field();
  /// Proposes a small study of the bundled models.
  void try_a_study();

 signals:
  void folder_wanted();
  void file_wanted();
  /// The user has chosen what to see in the model that is open already.
  void dismissed();
  void tour_wanted();

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QWidget* make_open_card();
  QWidget* make_examples_card();
  QLayout* make_other_jobs();
  void list_recent();

  Workbench& bench_;
  QLineEdit* name_;
  QLabel* recent_title_;
  QVBoxLayout* recent_;
};

}  // namespace residua::ui
